//! A map from byte strings, for the features' own indexes of keys and channels. Unlike the standard
//! one it grows and shrinks a little at a time, so no command waits for all of it to move.

use super::prefetch::prefetch;
use super::{Item, Key, Table};

pub struct Map<K, V>(Table<Box<(K, V)>>);

impl<K: AsRef<[u8]>, V> Item for Box<(K, V)> {
    #[inline]
    fn key(&self) -> &[u8] {
        self.0.as_ref()
    }

    #[inline]
    fn prefetch(&self) {
        prefetch(&raw const **self);
    }
}

impl<K: AsRef<[u8]>, V> Map<K, V> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, key: &[u8]) -> Option<&V> {
        Some(self.get_key_value(key)?.1)
    }

    pub fn get_key_value(&self, key: &[u8]) -> Option<(&K, &V)> {
        self.0.get(Key::new(key)).map(|pair| (&pair.0, &pair.1))
    }

    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut V> {
        self.0.get_mut(Key::new(key)).map(|pair| &mut pair.1)
    }

    /// If the key is missing, `make` gives an owned copy of it and its value.
    pub fn get_or_insert_with(&mut self, key: &[u8], make: impl FnOnce() -> (K, V)) -> &mut V {
        let key = Key::new(key);
        if self.0.get(key).is_none() {
            return &mut self.0.insert_new(key.hash, Box::new(make())).1;
        }
        &mut self.0.get_mut(key).expect("it was just found").1
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<V> {
        self.0.remove(Key::new(key)).map(|pair| pair.1)
    }

    pub fn random_key(&self) -> Option<&K> {
        self.0.random().map(|pair| &pair.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.0.iter().map(|pair| (&pair.0, &pair.1))
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }
}

impl<K: AsRef<[u8]>, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Table::default())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Counts how often it is looked at.
    struct Counted<'a>([u8; 4], &'a Cell<usize>);

    impl AsRef<[u8]> for Counted<'_> {
        fn as_ref(&self) -> &[u8] {
            self.1.set(self.1.get() + 1);
            &self.0
        }
    }

    #[test]
    fn no_change_looks_at_more_than_a_few_keys() {
        let (looks, mut map) = (Cell::new(0), Map::default());
        let keys = || (0..50_000_u32).map(u32::to_le_bytes);
        for key in keys() {
            assert_eq!(
                *map.get_or_insert_with(&key, || (Counted(key, &looks), key)),
                key
            );
            assert!(looks.take() < 100);
        }
        for key in keys() {
            assert_eq!(map.remove(&key), Some(key));
            assert!(looks.take() < 100);
        }
    }
}
