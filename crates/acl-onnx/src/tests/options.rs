//! Users' own operators, and external data from memory.

use super::*;
use crate::{Error, LoadOptions, Operator, TensorInfo, TensorPack, from_bytes_with, load_with};

/// Output `n` is the first input times factor `n`.
#[derive(Debug)]
struct Multiples(Vec<f32>);

impl Operator for Multiples {
    fn name(&self) -> &str {
        "Multiples"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        Ok(vec![TensorInfo::new(inputs[0].shape(), inputs[0].data_type())?; self.0.len()])
    }

    fn execute(&self, _: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src, _], outputs) = (pack.expect_inputs()?, pack.take_outputs::<2>()?);
        for (mut dst, factor) in outputs.into_iter().zip(&self.0) {
            for (at, x) in src.to_vec::<f32>()?.into_iter().enumerate() {
                dst.set(&[at], x * factor)?;
            }
        }
        Ok(())
    }
}

fn own_model() -> Vec<u8> {
    let factors = Attribute { t: Some(floats("", &[2], &[2.0, 5.0]).into()), ..attribute("by") };
    let own = Node { domain: "my".into(), ..node("Multiples", &["x", "", "w"], "a") };
    let own = own.with(factors).text("mode", "fast").int("unread", 1).outputs(&["a", "b"]);
    let mut file = model(vec![own, node("Sub", &["b", "a"], "y")], vec![floats("w", &[], &[7.0])]);
    file.opset_import.push(OperatorSet { domain: "my".into(), version: 3 });
    file.encode_to_vec()
}

#[test]
fn a_factory_sees_the_node_and_its_operator_runs() {
    let options = LoadOptions::default().operator("my", "Multiples", |node| {
        assert_eq!((node.name(), node.opset(), node.output_count()), ("a", Some(3), 2));
        assert_eq!([0, 1, 2, 3].map(|at| node.has_input(at)), [true, false, true, false]);
        assert_eq!(node.constant_input(2).unwrap().to_vec(), Ok(vec![7f32]));
        assert_eq!((node.string("mode")?, node.int("absent")?), (Some("fast"), None));
        Ok(Multiples(node.tensor("by")?.unwrap().to_vec()?))
    });
    assert_eq!(run(from_bytes_with(&own_model(), &options), &[1.0, 2.0]), Ok(vec![3.0, 6.0]));
}

#[test]
fn the_mistakes_of_a_registered_operator_name_its_node() {
    let with = |factory: fn(&crate::NodeInfo<'_>) -> Result<Multiples>| {
        let options = LoadOptions::default().operator("my", "Multiples", factory);
        run(from_bytes_with(&own_model(), &options), &[1.0])
    };
    let mistyped = with(|node| Ok(Multiples(Vec::from_iter(node.float("mode")?))));
    assert_refused(mistyped, "node \"a\": attribute mode is a string, but must be a float");
    assert_refused(with(|_| Ok(Multiples(vec![1.0]))), "node \"a\": it has 1 outputs, not 2");
    assert_refused(with(|_| Err(Error::unsupported("in a hurry"))), "my.Multiples in a hurry");
}

#[test]
fn a_registered_operator_goes_before_that_of_the_standard() {
    let file = model(vec![node("Add", &["x", "x"], "y").outputs(&["y", "z"])], Vec::new());
    let options =
        LoadOptions::default().operator("ai.onnx", "Add", |_| Ok(Multiples(vec![10.0, 0.0])));
    assert_eq!(run(from_bytes_with(&file.encode_to_vec(), &options), &[2.0]), Ok(vec![20.0]));
}

#[test]
fn external_data_in_memory_goes_before_a_file() {
    let entries = [("location", "./data"), ("offset", "1")];
    let external_data = entries.map(|(key, value)| Entry { key: key.into(), value: value.into() });
    let weights =
        Tensor { is_external: true, external_data: external_data.into(), ..floats("w", &[], &[]) };
    let file = model(vec![node("Add", &["x", "w"], "y")], vec![weights]).encode_to_vec();
    let data = [&[0xff][..], &2f32.to_le_bytes()].concat();
    let options = |len: usize| LoadOptions::default().external_data("data", &data[..len]);
    assert_eq!(run(from_bytes_with(&file, &options(5)), &[1.0]), Ok(vec![3.0]));
    assert_refused(from_bytes_with(&file, &options(4)), "has 4 bytes, too few for 4 from offset 1");
    assert_refused(from_bytes(&file), "LoadOptions::external_data");

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.onnx"), file).unwrap();
    fs::write(folder.path().join("data"), [0; 5]).unwrap();
    assert_eq!(
        run(load_with(folder.path().join("model.onnx"), &options(5)), &[1.0]),
        Ok(vec![3.0])
    );
}
