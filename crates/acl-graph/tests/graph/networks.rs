//! The built-in networks.

use acl_graph::networks::ResNet;
use acl_graph::{CompileOptions, Context, Outputs, Tensor};
use acl_kernels::{CpuInfo, Isa};

use crate::tape::{Tape, agree};

fn logits(ctx: &Context, options: CompileOptions, image: &Tensor) -> Tensor {
    let options = options.dim("height", 64).dim("width", 64);
    let model = ResNet::Depth18.seeded(1).unwrap().compile_with(ctx, &options).unwrap();
    model.run(&[("input", image.view())]).unwrap().into_tensors().remove(0)
}

/// Small enough to be run under an emulator, for each CPU that it offers.
#[test]
fn emulated_resnet_18_agrees_with_scalar_kernels() {
    let image = Tape::new(1).random(&[1, 3, 64, 64], -2.0..2.0);
    let scalar = Context::builder().cpu(CpuInfo::host().clone().capped(Isa::Scalar)).build();
    let expected = logits(&scalar.unwrap(), CompileOptions::default().optimize(false), &image);
    assert!(expected.as_slice::<f32>().unwrap().iter().all(|logit| logit.is_finite()));
    assert!(agree(&logits(&Context::default(), CompileOptions::default(), &image), &expected));
}

#[test]
fn a_warm_run_allocates_nothing_and_gives_the_same_bits_on_any_threads() {
    let image = Tape::new(1).random(&[1, 3, 64, 64], -2.0..2.0);
    let inputs = [("input", image.view())];
    let [one, others @ ..] = [1, 2, 3, 8].map(|threads| {
        let ctx = Context::builder().threads(threads).build().unwrap();
        let model = ResNet::Depth50.seeded(1).unwrap().compile(&ctx).unwrap();
        let mut outputs = Outputs::default();
        model.run_into(&inputs, &mut outputs).unwrap();
        let counts = allocation_counter::measure(|| model.run_into(&inputs, &mut outputs).unwrap());
        assert_eq!(counts.count_total, 0);
        outputs[0].as_bytes().to_vec()
    });
    assert!(others.iter().all(|logits| *logits == one));
}
