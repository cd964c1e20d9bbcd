//! Importing an ONNX file, compiling it, planning it, and running it if its tensors are small.
#![no_main]

use acl_fuzz::{CONTEXT, mutation};
use acl_onnx::{CompileOptions, Dim, Error, Input, Result, Tensor, TensorInfo};
use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};

const MAX_ELEMENTS: usize = 1 << 14;
const MAX_FLOPS: u64 = 1 << 22;

fuzz_target!(|file: &[u8]| {
    for optimize in [true, false] {
        _ = run(file, optimize);
    }
});

fuzz_mutator!(|room: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutant = mutation::mutated(&room[..size], seed).filter(|_| !seed.is_multiple_of(8));
    let size_of_mutant = mutant.and_then(|file| store(&file, &mut room[..max_size]));
    size_of_mutant.unwrap_or_else(|| fuzzer_mutate(room, size, max_size))
});

fuzz_crossover!(|first: &[u8], second: &[u8], room: &mut [u8], seed: u32| {
    mutation::chained(first, second, seed).and_then(|file| store(&file, room)).unwrap_or(0)
});

fn store(file: &[u8], room: &mut [u8]) -> Option<usize> {
    room.get_mut(..file.len())?.copy_from_slice(file);
    Some(file.len())
}

fn run(file: &[u8], optimize: bool) -> Result<()> {
    let options = CompileOptions::default().optimize(optimize);
    let model = acl_onnx::from_bytes(file)?.compile_with(&CONTEXT, &options)?;
    let tensors = model.inputs().map(sample).collect::<Result<Vec<_>>>()?;
    let inputs =
        Vec::from_iter(model.inputs().map(Input::name).zip(tensors.iter().map(Tensor::view)));
    let plan = model.plan(&inputs)?;
    let mut infos = plan.steps.iter().flat_map(|step| step.inputs.iter().chain(&step.outputs));
    if plan.flops() <= MAX_FLOPS && infos.all(is_small) {
        model.run(&inputs)?;
    }
    Ok(())
}

fn is_small(info: &TensorInfo) -> bool {
    info.shape().iter().map(|&size| size.max(1)).product::<usize>() <= MAX_ELEMENTS
}

/// Integers are 0, 1 and 2 in turn, which are good indices and sizes.
fn sample(input: &Input) -> Result<Tensor> {
    let size = |dim: &Dim| if let Dim::Fixed(size) = dim { *size } else { 2 };
    let shape = Vec::from_iter(input.dims().unwrap_or_default().iter().map(size));
    let info = TensorInfo::new(shape, input.data_type())?;
    if !is_small(&info) {
        return Err(Error::unsupported("it is too large to try"));
    }
    let mut tensor = Tensor::zeros(info)?;
    let elements = tensor.as_bytes_mut().chunks_exact_mut(input.data_type().size());
    for (element, number) in elements.zip([0, 1, 2].into_iter().cycle()) {
        match input.data_type().is_float() {
            true => element.fill(0x3d + number),
            false => element[0] = number,
        }
    }
    Ok(tensor)
}
