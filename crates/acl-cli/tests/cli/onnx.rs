//! Writing ONNX files, by the field numbers of its schema.

/// An encoded message.
#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Message {
    /// Adds a string, bytes or a message.
    pub fn with(mut self, field: u32, value: impl AsRef<[u8]>) -> Self {
        self = self.varint((field << 3 | 2).into()).varint(value.as_ref().len() as u64);
        self.0.extend(value.as_ref());
        self
    }

    fn with_each(self, field: u32, values: &[impl AsRef<[u8]>]) -> Self {
        values.iter().fold(self, |message, value| message.with(field, value))
    }

    pub fn with_numbers(self, field: u32, numbers: &[i64]) -> Self {
        numbers
            .iter()
            .fold(self, |it, &number| it.varint((field << 3).into()).varint(number as u64))
    }

    fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }

    /// Gives a node an attribute that is a list.
    pub fn attribute(self, name: &str, numbers: &[i64]) -> Self {
        self.with(5, one(1, name).with_numbers(8, numbers))
    }
}

fn one(field: u32, value: impl AsRef<[u8]>) -> Message {
    Message::default().with(field, value)
}

pub fn node(operator: &str, inputs: &[&str], output: &str) -> Message {
    one(4, operator).with_each(1, inputs).with(2, output)
}

/// An f32 tensor that has no elements yet.
pub fn floats(name: &str, dims: &[i64]) -> Message {
    one(8, name).with_numbers(1, dims).with_numbers(2, &[1])
}

pub fn zeros(name: &str, dims: &[i64]) -> Message {
    floats(name, dims).with(9, vec![0; 4 * dims.iter().product::<i64>() as usize])
}

pub fn external(name: &str, dims: &[i64], location: &str) -> Message {
    floats(name, dims).with(13, one(1, "location").with(2, location)).with_numbers(14, &[1])
}

pub fn list(name: &str, items: &[i64]) -> Message {
    let dims = [items.len() as i64];
    one(8, name).with_numbers(1, &dims).with_numbers(2, &[7]).with_numbers(7, items)
}

/// A model from `x`, an f32 tensor of any shape, to `y`.
pub fn model(nodes: &[Message], initializers: &[Message]) -> Vec<u8> {
    let x = one(1, "x").with(2, one(1, Message::default().with_numbers(1, &[1])));
    model_of(&[x], nodes, initializers)
}

/// A tensor of ONNX's element type `code`. Dimensions that are numbers are fixed.
pub fn input(name: &str, code: i64, dims: &[&str]) -> Message {
    let dim = |dim: &&str| match dim.parse() {
        Ok(size) => Message::default().with_numbers(1, &[size]),
        Err(_) => one(2, dim),
    };
    let shape = Message::default().with_each(1, &Vec::from_iter(dims.iter().map(dim)));
    let tensor = Message::default().with_numbers(1, &[code]).with(2, shape);
    one(1, name).with(2, one(1, tensor))
}

/// A model from `inputs` to `y`.
pub fn model_of(inputs: &[Message], nodes: &[Message], initializers: &[Message]) -> Vec<u8> {
    let graph = one(12, one(1, "y")).with_each(11, inputs);
    file(graph.with_each(1, nodes).with_each(5, initializers))
}

/// A decoder after whose token `n` the likeliest is `next[n]`. It has `context` positions.
pub fn decoder(next: &[usize], context: i64) -> Vec<u8> {
    let words = next.len();
    let logits = next.iter().flat_map(|&best| (0..words).map(move |word| f32::from(word == best)));
    let table = floats("table", &[words as i64; 2])
        .with(9, Vec::from_iter(logits.flat_map(f32::to_le_bytes)));
    let nodes = [
        node("Gather", &["table", "input_ids"], "words"),
        node("Gather", &["places", "position_ids"], "place"),
        node("Add", &["words", "place"], "logits"),
        node("Concat", &["past", "place"], "present").with(5, one(1, "axis").with_numbers(3, &[1])),
    ];
    let inputs = [
        input("input_ids", 7, &["batch", "new"]),
        input("position_ids", 7, &["batch", "new"]),
        input("past", 1, &["batch", "before", "size"]),
    ];
    let graph = Message::default()
        .with_each(1, &nodes)
        .with_each(5, &[table, zeros("places", &[context, 1])]);
    file(graph.with_each(11, &inputs).with(12, one(1, "logits")).with(12, one(1, "present")))
}

fn file(graph: Message) -> Vec<u8> {
    one(8, Message::default().with_numbers(2, &[18])).with(7, graph).0
}
