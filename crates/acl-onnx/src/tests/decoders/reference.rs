//! A small Llama in `f64`, from its definition and with no cache.

pub const VOCABULARY: usize = 11;
pub const LAYERS: usize = 2;
pub const HEADS: usize = 4;
pub const KV_HEADS: usize = 2;
pub const HEAD_SIZE: usize = 6;
pub const WIDTH: usize = HEADS * HEAD_SIZE;
pub const KV_WIDTH: usize = KV_HEADS * HEAD_SIZE;
pub const INNER: usize = 20;
/// More than one block of keys.
pub const CONTEXT: usize = 300;
pub const EPSILON: f32 = 1e-5;

/// The matrix of this name, as `[inputs, outputs]`.
pub fn weights(name: &str, [rows, cols]: [usize; 2]) -> Vec<f32> {
    let seed = name.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(257) + u64::from(byte));
    let mut rng = fastrand::Rng::with_seed(seed);
    // They are exact in f16.
    (0..rows * cols).map(|_| f32::from(rng.i8(-32..=32)) / 64.0).collect()
}

pub fn angle(position: usize, pair: usize) -> f64 {
    position as f64 / 100f64.powf(2.0 * pair as f64 / HEAD_SIZE as f64)
}

fn times(row: &[f64], name: &str, cols: usize) -> Vec<f64> {
    let matrix = weights(name, [row.len(), cols]);
    let dot =
        |col| row.iter().enumerate().map(|(k, x)| x * f64::from(matrix[k * cols + col])).sum();
    (0..cols).map(dot).collect()
}

fn normalized(row: &[f64], name: &str) -> Vec<f64> {
    let mean_square = row.iter().map(|x| x * x).sum::<f64>() / WIDTH as f64;
    let scaled = row.iter().zip(weights(name, [1, WIDTH]));
    scaled
        .map(|(x, scale)| x * f64::from(scale) / (mean_square + f64::from(EPSILON)).sqrt())
        .collect()
}

fn rotated(mut row: Vec<f64>, position: usize) -> Vec<f64> {
    for head in row.chunks_mut(HEAD_SIZE) {
        for pair in 0..HEAD_SIZE / 2 {
            let (sin, cos) = angle(position, pair).sin_cos();
            let (x, y) = (head[pair], head[pair + HEAD_SIZE / 2]);
            (head[pair], head[pair + HEAD_SIZE / 2]) = (x * cos - y * sin, x * sin + y * cos);
        }
    }
    row
}

fn attended(query: &[f64], keys: &[Vec<f64>], values: &[Vec<f64>]) -> Vec<f64> {
    let heads = query.chunks(HEAD_SIZE).enumerate().flat_map(|(head, query)| {
        let first = head / (HEADS / KV_HEADS) * HEAD_SIZE;
        let score =
            |key: &Vec<f64>| query.iter().zip(&key[first..]).map(|(a, b)| a * b).sum::<f64>();
        let weights =
            Vec::from_iter(keys.iter().map(|it| (score(it) / (HEAD_SIZE as f64).sqrt()).exp()));
        let total: f64 = weights.iter().sum();
        (first..first + HEAD_SIZE).map(move |col| {
            weights.iter().zip(values).map(|(weight, value)| weight * value[col] / total).sum()
        })
    });
    heads.collect()
}

/// The logits after each token.
pub fn logits(tokens: &[u32]) -> Vec<Vec<f64>> {
    let table = weights("table", [VOCABULARY, WIDTH]);
    let embedded =
        |&token: &u32| table[token as usize * WIDTH..][..WIDTH].iter().map(|&x| x.into()).collect();
    let mut rows: Vec<Vec<f64>> = tokens.iter().map(embedded).collect();
    let add = |row: &mut [f64], term: Vec<f64>| row.iter_mut().zip(term).for_each(|(x, y)| *x += y);
    for layer in 0..LAYERS {
        let name = |part: &str| format!("{part}{layer}");
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for (position, row) in rows.iter_mut().enumerate() {
            let x = normalized(row, &name("pre"));
            keys.push(rotated(times(&x, &name("k"), KV_WIDTH), position));
            values.push(times(&x, &name("v"), KV_WIDTH));
            let query = rotated(times(&x, &name("q"), WIDTH), position);
            add(row, times(&attended(&query, &keys, &values), &name("o"), WIDTH));

            let x = normalized(row, &name("post"));
            let pairs =
                times(&x, &name("gate"), INNER).into_iter().zip(times(&x, &name("up"), INNER));
            let inner = Vec::from_iter(pairs.map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up));
            add(row, times(&inner, &name("down"), WIDTH));
        }
    }
    rows.iter().map(|row| times(&normalized(row, "last"), "head", VOCABULARY)).collect()
}
