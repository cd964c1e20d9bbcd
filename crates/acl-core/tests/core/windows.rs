use acl_core::*;

#[test]
fn the_first_parts_of_a_split_get_the_extra_iterations() -> Result<()> {
    let window = Window::new(&[Dimension::new(3, 30, 4)?])?;
    let parts: Vec<_> = (0..3).map(|part| window.split(0, part, 3)).collect::<Result<_>>()?;
    assert_eq!(
        parts.iter().map(|part| part[0].range()).collect::<Vec<_>>(),
        [3..15, 15..23, 23..30]
    );
    assert!(parts.iter().all(|part| part.is_sub_window_of(&window)));
    assert_eq!(window.split(0, 8, 9)?.iterations(), 0);
    assert!(window.split(1, 0, 1).is_err() && window.split(0, 2, 2).is_err());
    Ok(())
}

#[test]
fn a_sub_window_stays_inside_and_in_step() -> Result<()> {
    let window = |start, end, step| Window::new(&[Dimension::new(start, end, step)?]);
    let outer = window(2, 20, 3)?;
    assert!(window(5, 11, 3)?.is_sub_window_of(&outer));
    for inner in [window(4, 11, 3)?, window(5, 21, 3)?, window(5, 11, 1)?, Window::default()] {
        assert!(!inner.is_sub_window_of(&outer), "{inner:?}");
    }
    assert!(window(0, 1, 0).is_err() && window(2, 1, 1).is_err());
    Ok(())
}

#[test]
fn only_whole_inner_dimensions_collapse() -> Result<()> {
    let shape = Shape::new([5, 3, 4])?;
    let window = Window::new(&[(1..3).into(), (0..3).into(), (1..4).into()])?;
    assert_eq!(window.collapse(&shape, 0..2), Some(Window::new(&[(3..9).into(), (1..4).into()])?));
    assert_eq!(window.collapse(&shape, 1..3), None);
    assert_eq!(window.with_step(0, 2)?.collapse(&shape, 0..2), None);
    Ok(())
}

#[test]
fn indices_and_slices_turn_like_an_odometer() -> Result<()> {
    let window = Window::new(&[Dimension::new(1, 4, 2)?, (0..2).into()])?;
    assert_eq!(
        window.indices().map(|index| index.to_vec()).collect::<Vec<_>>(),
        [[1, 0], [1, 1], [3, 0], [3, 1]]
    );
    let slices: Vec<_> =
        window.slices(1).map(|slice| (slice[0].range(), slice[1].range())).collect();
    assert_eq!(slices, [(1..3, 0..2), (3..4, 0..2)]);
    assert_eq!(Window::default().indices().count(), 1);
    assert_eq!(Window::from(Shape::new([2, 0])?).indices().count(), 0);
    Ok(())
}
