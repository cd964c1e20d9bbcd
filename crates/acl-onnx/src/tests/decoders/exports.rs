//! The reference's model as each exporter would write it.

use super::reference::*;
use super::writer::{BOOL, F32, I32, I64, Writer, declared};
use crate::proto::{self, Attribute, Node, OperatorSet, ValueInfo};
use crate::tests::{attribute, node};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// optimum's: nothing but matmuls, reshapes and masks.
    SpeltOut,
    /// The same in both branches of an If, one of which has no past.
    Merged,
    /// The standard Attention with its own past and present.
    Attention,
    /// The standard Attention on a static cache that TensorScatter writes.
    Scatter,
    /// onnxruntime-genai's GroupQueryAttention, with one packed input that it rotates itself.
    Grouped,
    /// ONNX Runtime's RotaryEmbedding and MultiHeadAttention.
    MultiHead,
}

struct Export {
    writer: Writer,
    style: Style,
    has_past: bool,
}

/// With floats of `float_type`.
pub fn export(style: Style, float_type: i32) -> proto::Model {
    let body = |prefix, has_past| {
        let writer = Writer {
            prefix,
            float_type: Some(float_type).filter(|&it| it != F32),
            ..Writer::default()
        };
        Export { writer, style, has_past }.graph()
    };
    let mut graph = body("", true);
    if style == Style::Merged {
        let branch = |name, graph| Attribute { g: Some(Box::new(graph)), ..attribute(name) };
        let output = graph.output.iter().map(|it| it.name.clone()).collect();
        let choice = Node { output, ..node("If", &["use_cache_branch"], "") }
            .with(branch("then_branch", body("then.", true)))
            .with(branch("else_branch", body("else.", false)));
        (graph.node, graph.initializer) = (vec![choice], Vec::new());
    }
    graph.input = inputs(style, float_type);
    let opset_import = vec![OperatorSet { domain: String::new(), version: 24 }];
    proto::Model { graph: Some(graph), opset_import, ..proto::Model::default() }
}

fn inputs(style: Style, float_type: i32) -> Vec<ValueInfo> {
    let each = |name| declared(name, I64, &["batch", "new"]);
    let (mask, positions) =
        (declared("attention_mask", I64, &["batch", "all"]), each("position_ids"));
    let mut inputs = match style {
        Style::SpeltOut | Style::MultiHead => vec![mask, positions],
        Style::Merged => vec![mask, positions, declared("use_cache_branch", BOOL, &["1"])],
        Style::Attention => vec![positions],
        Style::Scatter => {
            vec![
                positions,
                declared("write_indices", I64, &["batch"]),
                declared("nonpad_kv_seqlen", I64, &["batch"]),
            ]
        }
        Style::Grouped => vec![mask],
    };
    inputs.push(each("input_ids"));
    let heads = if style == Style::MultiHead { HEADS } else { KV_HEADS }.to_string();
    let size = if style == Style::Grouped { "size".into() } else { HEAD_SIZE.to_string() };
    for name in (0..LAYERS)
        .flat_map(|layer| ["key", "value"].map(|it| format!("past_key_values.{layer}.{it}")))
    {
        inputs.push(declared(&name, float_type, &["batch", &heads, "past", &size]));
    }
    inputs
}

impl Export {
    fn graph(mut self) -> proto::Graph {
        let table = self.weights("table", [VOCABULARY, WIDTH]);
        let mut hidden = self.writer.op("Gather", &[&table, "input_ids"]);
        let mut update = None;
        for layer in 0..LAYERS {
            let x = self.add_and_normalize(&mut hidden, update, &format!("pre{layer}"));
            let [attended, keys, values] = self.attention(&x, layer);
            self.writer.output(&format!("present.{layer}.key"), &keys);
            self.writer.output(&format!("present.{layer}.value"), &values);
            let projected = self.linear(&attended, &format!("o{layer}"), [WIDTH, WIDTH]);

            let x = self.add_and_normalize(&mut hidden, Some(projected), &format!("post{layer}"));
            let [gate, up] =
                ["gate", "up"].map(|it| self.linear(&x, &format!("{it}{layer}"), [WIDTH, INNER]));
            let sigmoid = self.writer.op("Sigmoid", &[&gate]);
            let swish = self.writer.op("Mul", &[&gate, &sigmoid]);
            let inner = self.writer.op("Mul", &[&swish, &up]);
            update = Some(self.linear(&inner, &format!("down{layer}"), [INNER, WIDTH]));
        }
        let x = self.add_and_normalize(&mut hidden, update, "last");
        let logits = self.linear(&x, "head", [WIDTH, VOCABULARY]);
        self.writer.output("logits", &logits);
        self.writer.graph
    }

    fn weights(&mut self, name: &str, dims: [usize; 2]) -> String {
        self.writer.floats(&dims, &weights(name, dims))
    }

    fn linear(&mut self, src: &str, name: &str, dims: [usize; 2]) -> String {
        let matrix = self.weights(name, dims);
        self.writer.op("MatMul", &[src, &matrix])
    }

    fn add_and_normalize(
        &mut self,
        hidden: &mut String,
        update: Option<String>,
        name: &str,
    ) -> String {
        let (w, epsilon) = (&mut self.writer, |node: Node| node.float("epsilon", EPSILON));
        let scale = w.floats(&[WIDTH], &weights(name, [1, WIDTH]));
        match (self.style, update) {
            (Style::Grouped, None) => {
                return w.with("SimplifiedLayerNormalization", &[hidden, &scale], epsilon);
            }
            (Style::Grouped, Some(update)) => {
                let finish = |mut node: Node| {
                    node.output[1..3].fill(String::new());
                    epsilon(node)
                };
                let [x, _, _, sum] = w.many(
                    "ms.SkipSimplifiedLayerNormalization",
                    &[hidden, &update, &scale],
                    finish,
                );
                *hidden = sum;
                return x;
            }
            (_, Some(update)) => *hidden = w.op("Add", &[hidden, &update]),
            (_, None) => {}
        }
        w.with("RMSNormalization", &[hidden, &scale], epsilon)
    }

    /// The cosines and the sines, with so many copies of each row side by side.
    fn tables(&mut self, copies: usize) -> [String; 2] {
        let columns = copies * HEAD_SIZE / 2;
        let angles = (0..CONTEXT * columns).map(|at| angle(at / columns, at % (HEAD_SIZE / 2)));
        [f64::cos, f64::sin].map(|f| {
            self.writer
                .floats(&[CONTEXT, columns], &Vec::from_iter(angles.clone().map(|it| f(it) as f32)))
        })
    }

    /// The result as `[batch, length, WIDTH]`, all the keys, and all the values.
    fn attention(&mut self, x: &str, layer: usize) -> [String; 3] {
        let [q, k, v] = [("q", WIDTH), ("k", KV_WIDTH), ("v", KV_WIDTH)]
            .map(|(name, cols)| self.linear(x, &format!("{name}{layer}"), [WIDTH, cols]));
        let past = ["key", "value"].map(|it| format!("past_key_values.{layer}.{it}"));
        match self.style {
            Style::SpeltOut | Style::Merged => self.spelt_out([&q, &k, &v], &past),
            Style::Attention | Style::Scatter => self.standard([&q, &k, &v], &past),
            Style::Grouped => self.grouped([&q, &k, &v], &past),
            Style::MultiHead => self.multi_head([&q, &k, &v], &past),
        }
    }

    fn by_head(&mut self, src: &str) -> String {
        let w = &mut self.writer;
        let ([_, batch], [_, length], rest) =
            (w.size(src, 0), w.size(src, 1), w.list(&[-1, HEAD_SIZE as i64]));
        let shape = w.concat(&[&batch, &length, &rest], 0);
        let split = w.op("Reshape", &[src, &shape]);
        w.transpose(&split, &[0, 2, 1, 3])
    }

    fn by_token(&mut self, src: &str) -> String {
        let swapped = self.writer.transpose(src, &[0, 2, 1, 3]);
        self.writer.listed("Reshape", &swapped, &[&[0, 0, WIDTH as i64]])
    }

    fn repeated(&mut self, src: &str) -> String {
        let (w, times) = (&mut self.writer, (HEADS / KV_HEADS) as i64);
        let [batch, heads, length, size] = [0, 1, 2, 3].map(|axis| w.size(src, axis)[1].clone());
        let (widened, times) = (w.listed("Unsqueeze", src, &[&[2]]), w.list(&[times]));
        let shape = w.concat(&[&batch, &heads, &times, &length, &size], 0);
        let (is_kept, one) = (w.listed("Equal", &shape, &[&[-1]]), w.list(&[1]));
        let shape = w.op("Where", &[&is_kept, &one, &shape]);
        let (expanded, all) = (w.op("Expand", &[&widened, &shape]), w.op("Mul", &[&heads, &times]));
        let shape = w.concat(&[&batch, &all, &length, &size], 0);
        w.op("Reshape", &[&expanded, &shape])
    }

    fn rotated(&mut self, src: &str) -> String {
        let [cos, sin] = self.tables(2).map(|table| {
            let rows = self.writer.op("Gather", &[&table, "position_ids"]);
            self.writer.listed("Unsqueeze", &rows, &[&[1]])
        });
        let w = &mut self.writer;
        let [_, size] = w.size(src, 3);
        let half = w.listed("Div", &size, &[&[2]]);
        let [start, end, axis] = [0, i64::MAX, 3].map(|it| w.list(&[it]));
        let (first, second) = (
            w.op("Slice", &[src, &start, &half, &axis]),
            w.op("Slice", &[src, &half, &end, &axis]),
        );
        let negated = w.op("Neg", &[&second]);
        let turned = w.concat(&[&negated, &first], -1);
        let terms = [w.op("Mul", &[src, &cos]), w.op("Mul", &[&turned, &sin])];
        w.op("Add", &[&terms[0], &terms[1]])
    }

    /// Whether each query sees each key.
    fn mask(&mut self) -> String {
        let w = &mut self.writer;
        let ([all, _], [new, _]) = (w.size("attention_mask", 1), w.size("input_ids", 1));
        let (zero, one, first) = (w.integer(0), w.integer(1), w.op("Sub", &[&all, &new]));
        let (keys, queries) =
            (w.op("Range", &[&zero, &all, &one]), w.op("Range", &[&first, &all, &one]));
        let queries = w.listed("Unsqueeze", &queries, &[&[1]]);
        let (is_earlier, is_token) =
            (w.op("LessOrEqual", &[&keys, &queries]), w.cast("attention_mask", BOOL));
        let is_token = w.listed("Unsqueeze", &is_token, &[&[1, 2]]);
        w.op("And", &[&is_earlier, &is_token])
    }

    fn spelt_out(&mut self, projected: [&str; 3], past: &[String; 2]) -> [String; 3] {
        let [q, k, v] = projected.map(|it| self.by_head(it));
        let (q, mut cache) = (self.rotated(&q), [self.rotated(&k), v]);
        for (new, past) in cache.iter_mut().zip(past).filter(|_| self.has_past) {
            *new = self.writer.concat(&[past, new], -2);
        }
        let (k, v, mask) = (self.repeated(&cache[0]), self.repeated(&cache[1]), self.mask());
        let w = &mut self.writer;
        let ([_, keys], start, axis) = (w.size(&k, 2), w.list(&[0]), w.list(&[3]));
        let mask = w.op("Slice", &[&mask, &start, &keys, &axis]);
        let [zero, hidden, scale] =
            [0.0, f32::NEG_INFINITY, (HEAD_SIZE as f32).powf(-0.25)].map(|it| w.floats(&[], &[it]));
        let (mask, k) = (w.op("Where", &[&mask, &zero, &hidden]), w.transpose(&k, &[0, 1, 3, 2]));
        let [q, k] = [q, k].map(|it| w.op("Mul", &[&it, &scale]));
        let scores = w.op("MatMul", &[&q, &k]);
        let scores = w.op("Add", &[&scores, &mask]);
        let weights = w.op("Softmax", &[&scores]);
        let is_nan = w.op("IsNaN", &[&weights]);
        let weights = w.op("Where", &[&is_nan, &zero, &weights]);
        let (result, [keys, values]) = (w.op("MatMul", &[&weights, &v]), cache);
        [self.by_token(&result), keys, values]
    }

    fn standard(&mut self, [q, k, v]: [&str; 3], [past_k, past_v]: &[String; 2]) -> [String; 3] {
        let [cos, sin] = self.tables(1);
        let [q, k] = [(q, HEADS), (k, KV_HEADS)].map(|(src, heads)| {
            let inputs = [src, &cos, &sin, "position_ids"];
            self.writer.with("RotaryEmbedding", &inputs, |node| node.int("num_heads", heads as i64))
        });
        let causal = |node: Node| node.int("is_causal", 1);
        if self.style == Style::Attention {
            let finish = |node| {
                causal(node).int("q_num_heads", HEADS as i64).int("kv_num_heads", KV_HEADS as i64)
            };
            return self.writer.many("Attention", &[&q, &k, v, "", past_k, past_v], finish);
        }
        let [q, k, v] = [&q, &k, v].map(|it| self.by_head(it));
        let [k, v] = [(past_k, k), (past_v, v)]
            .map(|(past, new)| self.writer.op("TensorScatter", &[past, &new, "write_indices"]));
        let result =
            self.writer.with("Attention", &[&q, &k, &v, "", "", "", "nonpad_kv_seqlen"], causal);
        [self.by_token(&result), k, v]
    }

    fn grouped(&mut self, projected: [&str; 3], [past_k, past_v]: &[String; 2]) -> [String; 3] {
        let ([cos, sin], w) = (self.tables(1), &mut self.writer);
        let (packed, [total, _]) = (w.concat(&projected, -1), w.size("attention_mask", 1));
        let lengths = w.listed("ReduceSum", "attention_mask", &[&[1]]);
        let last = w.listed("Sub", &lengths, &[&[1]]);
        let [last, total] = [last, total].map(|it| w.cast(&it, I32));
        let inputs = [&packed, "", "", past_k, past_v, &last, &total, &cos, &sin];
        w.many("ms.GroupQueryAttention", &inputs, |node| {
            node.int("num_heads", HEADS as i64)
                .int("kv_num_heads", KV_HEADS as i64)
                .int("do_rotary", 1)
        })
    }

    fn multi_head(&mut self, [q, k, v]: [&str; 3], [past_k, past_v]: &[String; 2]) -> [String; 3] {
        let [cos, sin] = self.tables(1);
        let [q, k] = [q, k]
            .map(|src| self.writer.op("ms.RotaryEmbedding", &[src, "position_ids", &cos, &sin]));
        let [k, v] = [&k, v].map(|src| {
            let by_head = self.by_head(src);
            let repeated = self.repeated(&by_head);
            self.by_token(&repeated)
        });
        let padding = self.writer.cast("attention_mask", I32);
        let finish = |node: Node| node.int("num_heads", HEADS as i64).int("unidirectional", 1);
        self.writer.many(
            "ms.MultiHeadAttention",
            &[&q, &k, &v, "", &padding, "", past_k, past_v],
            finish,
        )
    }
}
