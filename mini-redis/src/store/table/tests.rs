use std::collections::{HashMap, HashSet};

use super::{Item, Key, Table};

#[derive(Debug, PartialEq)]
struct Number(Box<[u8; 4]>);

impl Item for Number {
    fn key(&self) -> &[u8] {
        &*self.0
    }

    fn prefetch(&self) {}
}

impl Number {
    fn get(&self) -> u32 {
        u32::from_le_bytes(*self.0)
    }
}

fn insert(table: &mut Table<Number>, number: u32) {
    let bytes = number.to_le_bytes();
    table.insert_new(Key::new(&bytes).hash, Number(Box::new(bytes)));
}

fn remove(table: &mut Table<Number>, number: u32) -> bool {
    table.remove(Key::new(&number.to_le_bytes())).is_some()
}

fn filled(count: u32) -> Table<Number> {
    let mut table = Table::default();
    (0..count).for_each(|number| insert(&mut table, number));
    table
}

#[test]
fn agrees_with_a_standard_set_while_growing_and_shrinking() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut table, mut model) = (Table::default(), HashSet::new());
    for insert_percent in [90, 2, 60, 0] {
        for _ in 0..60_000 {
            let number = random.u32(..10_000);
            let found = table.get(Key::new(&number.to_le_bytes())).map(Number::get);
            assert_eq!(found, model.get(&number).copied());
            if random.u8(..100) >= insert_percent {
                assert_eq!(remove(&mut table, number), model.remove(&number));
            } else if model.insert(number) {
                insert(&mut table, number);
            }
        }
        assert_eq!(table.len(), model.len());
        assert_eq!(table.iter().count(), model.len());
        assert_eq!(table.iter().map(Number::get).collect::<HashSet<_>>(), model);
    }
    assert!(table.buckets.count < 100, "it shrank");
}

#[test]
fn a_scan_sees_every_lasting_item_through_resizes() {
    const LASTING: u32 = 500;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut len = random.u32(LASTING..8_000);
        let (mut table, mut seen) = (filled(len), HashSet::new());
        let (mut cursor, mut goal) = (0, len);
        loop {
            cursor = table.scan(cursor, |item| _ = seen.insert(item.get()));
            assert!(cursor < 1 << 53);
            if cursor == 0 {
                break;
            }
            for _ in 0..random.u32(..100) {
                if len == goal {
                    goal = [LASTING, 8_000][random.usize(..2)];
                } else if len < goal {
                    insert(&mut table, len);
                    len += 1;
                } else {
                    len -= 1;
                    remove(&mut table, len);
                }
            }
        }
        assert!((0..LASTING).all(|number| seen.contains(&number)), "{seed}");
    }
}

#[test]
fn a_scan_of_a_still_table_repeats_nothing_even_in_mid_resize() {
    let mut table = filled(5_000);
    while table.old.is_none() || table.swept < super::END / 3 {
        let number = table.len() as u32;
        insert(&mut table, number);
    }
    let mut visits = 0;
    let mut cursor = table.scan(0, |_| visits += 1);
    while cursor != 0 {
        cursor = table.scan(cursor, |_| visits += 1);
    }
    assert_eq!(visits, table.len());
}

#[test]
fn no_single_change_moves_more_than_a_few_buckets() {
    let mut table = Table::<Number>::default();
    let swept = |table: &Table<Number>| table.old.as_ref().map(|old| old.index_of(table.swept));
    let mut resizing_steps = 0;
    for step in 0..100_000 {
        let before = swept(&table).unwrap_or(0);
        let old_count = table.old.as_ref().unwrap_or(&table.buckets).count;
        let (was_resizing, count) = (table.old.is_some(), table.buckets.count);
        match step {
            0..50_000 => insert(&mut table, step),
            _ => assert!(remove(&mut table, step - 50_000)),
        }
        if was_resizing || table.buckets.count != count {
            assert!(swept(&table).unwrap_or(old_count) - before <= 4);
            resizing_steps += 1;
        }
    }
    assert!(resizing_steps > 10_000);
}

#[test]
fn random_reaches_every_item_about_equally() {
    fastrand::seed(7);
    let mut table = filled(100);
    while table.resize_some(100) {}
    let mut draws = HashMap::new();
    for _ in 0..50_000 {
        *draws.entry(table.random().unwrap().get()).or_insert(0) += 1;
    }
    assert_eq!(draws.len(), 100);
    assert!(draws.values().all(|count| (200..800).contains(count)));
    assert_eq!(filled(0).random(), None);
}

#[test]
fn filling_a_table_to_its_capacity_resizes_nothing() {
    let mut table = Table::with_capacity(10_000);
    for number in 0..10_000 {
        insert(&mut table, number);
        assert!(table.old.is_none());
    }
}

#[test]
fn chains_stay_short_in_a_table_that_fills_while_it_shrinks() {
    let mut table = Table::with_capacity(10_000);
    assert!(table.resize_some(1));
    for number in 0..2_000 {
        insert(&mut table, number);
        let chains = table
            .buckets
            .segments()
            .flatten()
            .map(|bucket| bucket.iter().count());
        assert!(chains.max() < Some(50));
    }
}

#[test]
fn keys_that_differ_in_any_byte_or_in_length_are_told_apart() {
    for len in 0..40 {
        let bytes = vec![7; len];
        let key = Key::new(&bytes);
        assert!(key.is(&bytes) && !key.is(&vec![7; len + 1]));
        for place in 0..len {
            let mut other = bytes.clone();
            other[place] = 8;
            assert!(!key.is(&other), "{place} of {len}");
        }
    }
}
