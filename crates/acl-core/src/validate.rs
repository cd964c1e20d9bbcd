//! Checks that operators share. `name` is the argument's name in the message.

use crate::{DataType, Error, Result, Shape, TensorInfo, bail, ensure};

/// The element type is one of `allowed`. The error's kind is `Unsupported`.
pub fn data_type(name: &str, info: &TensorInfo, allowed: &[DataType]) -> Result<()> {
    if allowed.contains(&info.data_type()) {
        return Ok(());
    }
    let allowed: Vec<_> = allowed.iter().map(|data_type| data_type.name()).collect();
    let (given, allowed) = (info.data_type(), allowed.join(" or "));
    Err(Error::unsupported(format_args!("{name} is {given}, but must be {allowed}")))
}

/// The rank is `expected`.
pub fn rank(name: &str, info: &TensorInfo, expected: usize) -> Result<()> {
    ensure!(info.rank() == expected, "{name} is {info}, but must have rank {expected}");
    Ok(())
}

/// The shape is `expected`.
pub fn shape(name: &str, info: &TensorInfo, expected: &[usize]) -> Result<()> {
    ensure!(*info.shape() == *expected, "{name} is {info}, but must have shape {expected:?}");
    Ok(())
}

/// The element type and the shape are those of `expected`, whose dynamic axes admit any size.
/// Strides may differ.
pub fn matches(name: &str, info: &TensorInfo, expected: &TensorInfo) -> Result<()> {
    let fits = |axis| expected.is_dynamic(axis) || info.shape[axis] == expected.shape[axis];
    ensure!(
        info.data_type() == expected.data_type()
            && info.rank() == expected.rank()
            && (0..info.rank()).all(fits),
        "{name} is {info}, but must be {expected}"
    );
    Ok(())
}

/// The layout is that of `expected`.
pub fn layout(name: &str, info: &TensorInfo, expected: &TensorInfo) -> Result<()> {
    let (given, expected) = (info.layout(), expected.layout());
    ensure!(given == expected, "{name} has layout {given}, but must have {expected}");
    Ok(())
}

/// Resolves an axis that counts from the end when it is negative.
pub fn axis(axis: isize, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    match resolved {
        Some(resolved) if resolved < rank => Ok(resolved),
        _ => bail!("axis {axis} is out of range for rank {rank}"),
    }
}

/// `order` names each of `rank` axes once.
pub fn permutation(order: &[usize], rank: usize) -> Result<()> {
    ensure!(
        order.len() == rank && (0..rank).all(|axis| order.contains(&axis)),
        "{order:?} is not an order of {rank} axes"
    );
    Ok(())
}

/// The size of `axis`, which must exist.
pub(crate) fn extent(shape: &Shape, axis: usize) -> Result<usize> {
    ensure!(axis < shape.rank(), "shape {shape} has no axis {axis}");
    Ok(shape[axis])
}
