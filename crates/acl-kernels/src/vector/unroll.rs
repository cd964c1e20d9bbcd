//! Loops over arrays of vectors, written so that those stay in registers.

/// `unrolled!(i in ..N => body)` is `for i in 0..N { body }` written out, for `N` up to 20.
///
/// An array of vectors stays in registers only if every index is a constant, and the optimiser
/// gives up on unrolling loops with large bodies.
macro_rules! unrolled {
    ($index:ident in ..$count:expr => $body:expr) => {
        unrolled!(@ $index, $count, $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19)
    };
    (@ $index:ident, $count:expr, $body:expr; $($value:literal)+) => {{
        const { assert!($count <= 20) };
        $(#[allow(unused_assignments)]
        if const { $value < $count } {
            let $index = $crate::vector::index($value);
            $body;
        })+
    }};
}

/// `each!(i in ..N => value)` is `array::from_fn`, but inlined, so that it keeps the instruction set.
macro_rules! each {
    ($index:ident in ..$count:expr => $value:expr) => {
        $crate::vector::from_fn::<_, { $count }>(
            #[inline(always)]
            |$index| $value,
        )
    };
    ($index:ident in $array:expr => $value:expr) => {
        $crate::vector::from_fn_like(
            &$array,
            #[inline(always)]
            |$index| $value,
        )
    };
}

#[inline(always)]
pub(crate) fn from_fn<T: Copy, const N: usize>(f: impl Fn(usize) -> T) -> [T; N] {
    let mut items = [f(0); N];
    #[allow(clippy::needless_range_loop, reason = "constant bounds keep the items in registers")]
    for index in 1..N {
        items[index] = f(index);
    }
    items
}

/// For `each!(i in array => value)`, which takes the length of another array.
#[inline(always)]
pub(crate) fn from_fn_like<T: Copy, U, const N: usize>(
    _: &[U; N],
    f: impl Fn(usize) -> T,
) -> [T; N] {
    from_fn(f)
}

/// Hides a constant from the lint against indices out of bounds, which looks into dead branches.
#[inline(always)]
pub(crate) const fn index(value: usize) -> usize {
    value
}
