use std::collections::HashSet;

use acl_core::internal::{Dealer, Grid, Regions, Slots, Tiles};
use acl_core::*;

#[test]
fn every_element_is_dealt_exactly_once() -> Result<()> {
    for (parts, threads) in [(1, 1), (8, 3), (50, 2), (1000, 70)] {
        let mut data = [0u8; 3 * 7 * 10];
        let view = TensorViewMut::new(&mut data, [3, 7, 10])?;
        let grid = Grid::new(Window::from(view.shape()).with_step(2, 4)?).cut_until(parts, 0..3);
        let dealer = Dealer::new(Tiles::new(view, grid)?, threads);
        std::thread::scope(|scope| {
            // Only some of the expected threads turn up.
            for thread in (0..threads).step_by(2).take(3) {
                let tiles = dealer.deal(thread);
                scope.spawn(move || {
                    for (_, mut tile) in tiles {
                        tile.rows_mut::<u8>()
                            .unwrap()
                            .for_each(|mut row| row.iter_mut().for_each(|x| *x += 1));
                    }
                });
            }
        });
        assert_eq!(data, [1; 210]);
    }
    Ok(())
}

#[test]
fn a_slot_is_claimed_once() {
    let mut memory = [0u8; 7];
    let slots = Slots::new(&mut memory, 3, 5);
    assert_eq!(slots.count(), 2);
    assert_eq!(slots.claim(1).map(|slot| slot.len()), Some(3));
    assert!(slots.claim(1).is_none() && slots.claim(2).is_none());
}

#[test]
fn regions_accept_ranges_of_channels_and_nothing_that_overlaps() -> Result<()> {
    let whole = TensorInfo::new([5, 8], DataType::F32)?;
    let channels = |range| whole.narrow(1, range).unwrap();
    assert!(
        Regions::new(vec![channels(0..3), channels(0..3)], vec![channels(3..5), channels(5..8)])
            .is_ok()
    );
    assert!(Regions::new(vec![channels(0..4)], vec![channels(3..5)]).is_err());

    let mut rng = fastrand::Rng::with_seed(3);
    let mut random = || {
        let info = TensorInfo::new(
            [rng.usize(1..4), rng.usize(1..4)],
            [DataType::U8, DataType::U16][rng.usize(..2)],
        )?;
        info.with_strides(&[rng.isize(-8..9), rng.isize(-2..3)], rng.usize(20..30))
    };
    let bytes = |info: &TensorInfo| -> HashSet<isize> {
        let size = info.data_type().size() as isize;
        let position = |i: &[usize]| {
            info.offset() as isize
                + i[0] as isize * info.strides()[0]
                + i[1] as isize * info.strides()[1]
        };
        Window::from(info.shape())
            .indices()
            .flat_map(|i| position(&i) * size..(position(&i) + 1) * size)
            .collect()
    };
    for _ in 0..crate::trials(5000) {
        let (a, b) = (random()?, random()?);
        assert!(!Regions::disjoint(&a, &b) || bytes(&a).is_disjoint(&bytes(&b)), "{a:?} {b:?}");
    }
    Ok(())
}
