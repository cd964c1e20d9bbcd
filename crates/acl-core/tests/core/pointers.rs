#![allow(unsafe_code)]

use std::ptr;

use acl_core::{DataType, Result, TensorView, TensorViewMut};

static DATA: [i32; 6] = [0, 1, 2, 3, 4, 5];

/// `first` is in [`DATA`] and the strides stay there, or else the view must be refused or empty.
fn read(first: *const i32, shape: &[usize], strides: Option<&[isize]>) -> Result<Vec<i32>> {
    // SAFETY: see above.
    unsafe { TensorView::from_raw_parts(first.cast(), DataType::I32, shape, strides) }?.to_vec()
}

#[test]
fn a_pointer_is_read_in_any_strides() -> Result<()> {
    let at = |position| DATA.as_ptr().wrapping_add(position);
    assert_eq!(read(at(0), &[2, 3], None)?, DATA);
    assert_eq!(read(at(3), &[3, 2], Some(&[1, -3]))?, [3, 0, 4, 1, 5, 2]);
    assert_eq!(read(at(5), &[2, 2], Some(&[0, -2]))?, [5, 3, 5, 3]);
    assert_eq!(read(at(4), &[], Some(&[]))?, [4]);
    assert_eq!(read(ptr::null(), &[0, 3], Some(&[-3, 1]))?, []);
    Ok(())
}

#[test]
fn what_cannot_be_memory_is_refused() {
    let first = DATA.as_ptr();
    for (first, strides, complaint) in [
        (ptr::null(), &[1][..], "null pointer"),
        (first.wrapping_byte_add(1), &[1], "not aligned"),
        (first, &[1, 1], "cannot have strides"),
        (first, &[isize::MIN], "outside memory"),
        (first, &[isize::MAX], "outside memory"),
        (ptr::without_provenance(8), &[-1], "outside memory"),
        (ptr::without_provenance(usize::MAX - 7), &[1], "outside memory"),
    ] {
        let error = read(first, &[3], Some(strides)).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_pointer_is_written_unless_its_elements_overlap() -> Result<()> {
    let mut data = [0i32; 4];
    let last = data.as_mut_ptr().wrapping_add(3).cast();
    // SAFETY: each of the strides below stays inside `data`, and one view lives at a time.
    let view = |strides: [isize; 2]| unsafe {
        TensorViewMut::from_raw_parts(last, DataType::I32, &[2, 2], Some(&strides))
    };
    assert!(view([0, -1]).is_err() && view([-1, -1]).is_err());
    view([-1, -2])?.set(&[0, 1], 7i32)?;
    assert_eq!(data, [0, 7, 0, 0]);
    Ok(())
}
