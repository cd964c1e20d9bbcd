//! Views that go to and from the ndarray crate.

use acl_core::{TensorView, TensorViewMut};
use ndarray::{Array, ArrayD, ArrayView2, ArrayViewD, ArrayViewMutD, Axis, IxDyn, Slice, array};

/// Reverses, thins out, cuts and permutes the axes.
fn scrambled<'a>(rng: &mut fastrand::Rng, array: &'a mut ArrayD<i32>) -> ArrayViewMutD<'a, i32> {
    let mut view = array.view_mut();
    for axis in 0..view.ndim() {
        let start = rng.usize(..=view.shape()[axis] / 2) as isize;
        view.slice_axis_inplace(
            Axis(axis),
            Slice::new(start, None, [1, 2, -1, -3][rng.usize(..4)]),
        );
    }
    let mut order: Vec<_> = (0..view.ndim()).collect();
    rng.shuffle(&mut order);
    view.permuted_axes(order)
}

#[test]
fn views_of_any_strides_go_both_ways_in_place() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..crate::trials(500) {
        let shape: Vec<_> = (0..rng.usize(..5)).map(|_| rng.usize(..6)).collect();
        let mut array = Array::from_shape_simple_fn(IxDyn(&shape), || rng.i32(..));
        let part = scrambled(&mut rng, &mut array);
        let (expected, first) = (part.to_owned(), part.as_ptr());

        let view = TensorView::try_from(part.view()).unwrap();
        assert_eq!(view.to_vec::<i32>().unwrap(), expected.iter().copied().collect::<Vec<_>>());
        assert_eq!(ArrayViewD::<i32>::try_from(view).unwrap(), expected);

        let back = ArrayViewMutD::<i32>::try_from(TensorViewMut::try_from(part).unwrap()).unwrap();
        assert_eq!(back, expected);
        assert!(back.is_empty() || back.as_ptr() == first);
    }
}

#[test]
fn writes_reach_the_array_and_broadcasts_stay_views() {
    let mut matrix = array![[1, 2], [3, 4i32]];
    TensorViewMut::try_from(matrix.column_mut(1)).unwrap().set(&[1], 9).unwrap();
    assert_eq!(matrix, array![[1, 2], [3, 9]]);

    let rows = TensorView::try_from(matrix.row(0)).unwrap().broadcast_to([2, 2]).unwrap();
    assert_eq!(ArrayView2::<i32>::try_from(rows).unwrap(), array![[1, 2], [1, 2]]);
}

#[test]
fn another_type_or_rank_is_an_error() {
    let view = TensorView::new(&[1.0f32; 4], [4]).unwrap();
    assert!(ArrayViewD::<i32>::try_from(view.clone()).unwrap_err().to_string().contains("i32"));
    assert!(ArrayView2::<f32>::try_from(view).is_err());
    assert!(TensorView::try_from(ArrayD::<u8>::zeros(IxDyn(&[1; 9])).view()).is_err());
}
