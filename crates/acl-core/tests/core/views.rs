use acl_core::internal::coalesce;
use acl_core::*;

#[test]
fn a_view_checks_its_memory_once() -> Result<()> {
    let mut data = [0u32; 6];
    assert!(TensorView::new(&data, [2, 2]).is_err());
    let info = TensorInfo::new([2, 3], DataType::U32)?;
    assert!(TensorView::with_info(&data, info.clone().with_strides(&[4, 1], 0)?).is_err());
    assert!(info.clone().with_strides(&[-3, 1], 2).is_err());
    assert!(TensorView::with_info(&[0.0f32; 6], info.clone()).is_err());
    let bytes = &bytemuck::cast_slice(&data)[1..];
    assert!(TensorView::from_bytes(bytes, TensorInfo::new([1], DataType::U32)?).is_err());

    for strides in [[0, 1], [2, 1], [1, 1]] {
        let overlapping = info.clone().with_strides(&strides, 0)?;
        assert!(TensorView::with_info(&data, overlapping.clone()).is_ok());
        assert!(TensorViewMut::with_info(&mut data, overlapping).is_err());
    }
    Ok(())
}

#[test]
fn rearrangements_name_the_right_elements() -> Result<()> {
    let data: Vec<i32> = (0..24).collect();
    let view = TensorView::new(&data, [2, 3, 4])?;
    assert_eq!(
        view.select(0, 1)?.step_along(1, 3, 2, -2)?.to_vec::<i32>()?,
        [15, 13, 19, 17, 23, 21]
    );
    assert_eq!(view.permute(&[2, 0, 1])?.get::<i32>(&[3, 1, 0])?, 15);
    assert_eq!(
        view.narrow(2, 1..2)?.select(1, 0)?.broadcast_to([2, 2])?.to_vec::<i32>()?,
        [1, 1, 13, 13]
    );
    assert_eq!(view.narrow(1, 3..3)?.to_vec::<i32>()?, []);
    assert!(
        view.narrow(1, 2..4).is_err()
            && view.select(3, 0).is_err()
            && view.get::<i32>(&[0, 3, 0]).is_err()
    );
    assert!(view.to_vec::<u32>().is_err() && view.permute(&[1, 0, 2])?.as_slice::<i32>().is_err());
    Ok(())
}

/// A shuffled, sliced view of `data`, which has 1296 elements.
fn random_view<'a>(rng: &mut fastrand::Rng, data: &'a [u16]) -> Result<TensorView<'a>> {
    let mut order = [0, 1, 2, 3];
    order[rng.usize(..4)..].reverse();
    let mut view = TensorView::new(data, [6; 4])?.permute(&order)?;
    for axis in 0..4 {
        let (start, len, step) =
            [(0, 6, 1), (0, 6, 1), (5, 6, -1), (1, 3, 2), (2, 1, 1), (1, 4, 1)][rng.usize(..6)];
        view = view.step_along(axis, start, len, step)?;
    }
    Ok(view)
}

#[test]
fn a_reshape_succeeds_exactly_when_strides_can_express_it() -> Result<()> {
    let (mut rng, data) = (fastrand::Rng::with_seed(1), (0..1296).collect::<Vec<u16>>());
    for _ in 0..crate::trials(500) {
        let view = random_view(&mut rng, &data)?;
        let elements = view.to_vec::<u16>()?;
        let divisors: Vec<_> =
            (1..=elements.len()).filter(|d| elements.len().is_multiple_of(*d)).collect();
        let cols = divisors[rng.usize(..divisors.len())];
        let step = |distance: usize| {
            elements.get(distance).map_or(0, |&next| i64::from(next) - i64::from(elements[0]))
        };
        let evenly_spaced = elements.iter().enumerate().all(|(i, &element)| {
            i64::from(element)
                == i64::from(elements[0])
                    + (i / cols) as i64 * step(cols)
                    + (i % cols) as i64 * step(1)
        });
        match view.reshape([elements.len() / cols, 1, cols]) {
            Ok(reshaped) => assert_eq!(reshaped.to_vec::<u16>()?, elements),
            Err(_) => assert!(!evenly_spaced, "{:?} to {cols} columns", view.info()),
        }
    }
    Ok(())
}

#[test]
fn coalescing_keeps_elements_paired() -> Result<()> {
    let (mut rng, data) = (fastrand::Rng::with_seed(2), (0..1296).collect::<Vec<u16>>());
    for _ in 0..crate::trials(200) {
        let src = random_view(&mut rng, &data)?;
        let mut dst = Tensor::zeros(src.info().dense_like(src.shape(), DataType::U16)?)?;
        let (mut to, [from]) = coalesce(dst.view_mut(), [&src])?;
        assert!(!src.info().is_dense() || to.info().rank() == 1);
        for (mut to, from) in to.rows_mut::<u16>()?.zip(from.rows::<u16>()?) {
            to.iter_mut().zip(from.iter()).for_each(|(to, from)| *to = from);
        }
        assert_eq!(dst.to_vec::<u16>()?, src.to_vec::<u16>()?);
    }
    Ok(())
}

#[test]
fn interleaved_halves_can_be_written_from_two_threads() -> Result<()> {
    let mut data = [0u8; 6];
    let (left, right) = TensorViewMut::new(&mut data, [2, 3])?.split_at(1, 1)?;
    std::thread::scope(|scope| {
        for (mut half, value) in [(left, 1), (right, 2)] {
            scope.spawn(move || {
                half.rows_mut::<u8>()
                    .unwrap()
                    .for_each(|mut row| row.iter_mut().for_each(|x| *x = value))
            });
        }
    });
    assert_eq!(data, [1, 2, 2, 1, 2, 2]);
    Ok(())
}

#[test]
fn a_pack_counts_its_tensors() {
    let mut pack = TensorPack::default();
    assert_eq!(pack.expect_inputs::<2>().unwrap_err().to_string(), "expected 2 inputs, but got 0");
    assert!(pack.take_outputs::<1>().is_err());
}
