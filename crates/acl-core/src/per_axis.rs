//! An inline list with one item for each axis of a tensor.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use crate::MAX_RANK;

/// Up to [`MAX_RANK`] items, stored without allocation. Growing past that panics.
#[derive(Clone, Copy, Default)]
pub struct PerAxis<T> {
    items: [T; MAX_RANK],
    len: u8,
}

impl<T: Copy> PerAxis<T> {
    /// Appends an item.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.items[usize::from(self.len)] = item;
        self.len += 1;
    }

    /// Inserts an item before `axis`.
    pub fn insert(&mut self, axis: usize, item: T) {
        self.push(item);
        self[axis..].rotate_right(1);
    }

    /// Removes the item of `axis`.
    pub fn remove(&mut self, axis: usize) -> T {
        let item = self[axis];
        self.copy_within(axis + 1.., axis);
        self.len -= 1;
        item
    }
}

impl<T: Copy + Default> FromIterator<T> for PerAxis<T> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::default();
        items.into_iter().for_each(|item| list.push(item));
        list
    }
}

impl<T: Copy + Default> From<&[T]> for PerAxis<T> {
    #[inline]
    fn from(items: &[T]) -> Self {
        items.iter().copied().collect()
    }
}

impl<T> Deref for PerAxis<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..usize::from(self.len).min(MAX_RANK)]
    }
}

impl<T> DerefMut for PerAxis<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..usize::from(self.len).min(MAX_RANK)]
    }
}

impl<T> AsRef<[T]> for PerAxis<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: PartialEq> PartialEq for PerAxis<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq> Eq for PerAxis<T> {}

impl<T: Hash> Hash for PerAxis<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<T: fmt::Debug> fmt::Debug for PerAxis<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
