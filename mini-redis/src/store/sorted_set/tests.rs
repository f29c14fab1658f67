use super::*;

/// A sorted list of items.
type Model = Vec<(Vec<u8>, f64)>;

fn config(entries: usize, value: usize) -> Config {
    Config {
        zset_max_listpack_entries: entries,
        zset_max_listpack_value: value,
        ..Config::default()
    }
}

fn owned(items: Items<'_>) -> Model {
    items.map(|(name, score)| (name.to_vec(), score)).collect()
}

fn height(entry: &Entry) -> usize {
    match SortedSet::of(entry) {
        SortedSet::Packed(_) => 0,
        SortedSet::Large(large) => large.tree.checked_height(),
    }
}

/// Grows a set from `names` possible members and empties it again. Returns its greatest height.
fn follow_model(seed: u64, names: usize, scores: i32, config: &Config) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut entry, mut model) = (Entry::new(b"key", Kind::SortedSet, &[]), Model::new());
    let (growing_steps, mut step, mut tallest) = (2 * names + 500, 0, 0);
    while step < growing_steps || !model.is_empty() {
        step += 1;
        let name = random.usize(..names).to_string().into_bytes();
        let score = f64::from(random.i32(-scores..=scores)) / 2.0;
        let rank = model.iter().position(|item| item.0 == name);
        let old = rank.map(|rank| model[rank].1);
        assert_eq!(SortedSet::of(&entry).rank(&name), rank.zip(old));
        assert_eq!(SortedSet::of(&entry).score(&name), old);

        let start = random.usize(..=model.len());
        let ranks = start..model.len().min(start + random.usize(..100));
        let mut expected = model[ranks.clone()].to_vec();
        let descending = random.bool();
        if descending {
            expected.reverse();
        }
        let items = SortedSet::of(&entry).range(ranks.clone(), descending);
        assert_eq!(owned(items), expected);

        let equal = model.partition_point(|item| item.1 < score)
            ..model.partition_point(|item| item.1 <= score);
        let (before, after) = (Cut::BeforeScore(score), Cut::AfterScore(score));
        assert_eq!(SortedSet::of(&entry).ranks_between(before, after), equal);

        match random.u8(..10) {
            0 => {
                assert_eq!(remove(&mut entry, &name), rank.is_some());
                rank.map(|rank| model.remove(rank));
            }
            1..5 if step > growing_steps => {
                remove_ranks(&mut entry, ranks.clone());
                model.drain(ranks);
            }
            _ if step > growing_steps && rank.is_none() => {}
            _ => {
                update(&mut entry, &name, config, |seen| {
                    assert_eq!(seen, old);
                    Some(score)
                });
                rank.map(|rank| model.remove(rank));
                let place = model.partition_point(|item| (item.1, &item.0) < (score, &name));
                model.insert(place, (name, score));
            }
        }
        assert_eq!(SortedSet::of(&entry).len(), model.len());
        if step % 50 == 0 {
            tallest = tallest.max(height(&entry));
            assert_eq!(owned(SortedSet::of(&entry.copy_as(b"copy")).iter()), model);
        }
    }
    tallest
}

#[test]
fn a_packed_set_follows_the_model() {
    for (seed, scores) in [0, 5, 100_000].into_iter().enumerate() {
        assert_eq!(follow_model(seed as u64, 100, scores, &config(128, 64)), 0);
    }
}

#[test]
fn a_large_set_follows_the_model() {
    for (seed, scores) in [0, 5, 100_000].into_iter().enumerate() {
        assert_eq!(follow_model(seed as u64, 2500, scores, &config(128, 64)), 3);
    }
}

#[test]
fn a_tree_that_is_built_at_once_is_balanced_and_knows_its_ranks() {
    for len in [1, 63, 64, 65, 129, 2048, 2049, 5000] {
        let names: Vec<_> = (0..len).map(usize::to_be_bytes).collect();
        let items = names
            .iter()
            .map(|name| (&name[..], f64::from(name[6])))
            .collect();
        let entry = build(b"key", items, &config(0, 0));
        assert!(height(&entry) > 0);
        for (rank, name) in names.iter().enumerate() {
            assert_eq!(
                SortedSet::of(&entry).rank(name),
                Some((rank, name[6].into()))
            );
        }
    }
}

#[test]
fn cuts_by_name_among_mixed_scores_do_not_depend_on_the_encoding() {
    let mut random = fastrand::Rng::with_seed(0);
    let names: Vec<_> = (0..200_u32).map(u32::to_be_bytes).collect();
    let items = Vec::from_iter(
        names
            .iter()
            .map(|name| (&name[..], f64::from(random.u8(..5)))),
    );
    let entries =
        [config(500, 64), config(0, 0)].map(|config| build(b"key", items.clone(), &config));
    for name in &names {
        let [packed, large] = entries
            .each_ref()
            .map(|entry| SortedSet::of(entry).ranks_between(Cut::BeforeName(name), Cut::End));
        assert_eq!(packed, large);
    }
}

#[test]
fn a_tall_tree_stays_balanced_as_its_ends_are_popped() {
    let names: Vec<_> = (0..70_000_u32).map(u32::to_be_bytes).collect();
    let items = names.iter().map(|name| (&name[..], 0.0)).collect();
    let mut entry = build(b"key", items, &config(0, 0));
    assert_eq!(height(&entry), 4);
    for popped in (0..35_000).step_by(500) {
        let (from, to) = (Cut::BeforeName(&names[35_000]), Cut::End);
        let ranks = SortedSet::of(&entry).ranks_between(from, to);
        assert_eq!(ranks, 35_000 - popped..70_000 - 2 * popped);
        remove_ranks(&mut entry, ranks.end - 500..ranks.end);
        remove_ranks(&mut entry, 0..500);
        assert!(height(&entry) > 0);
    }
    assert_eq!((SortedSet::of(&entry).len(), height(&entry)), (0, 1));
}

#[test]
fn packing_keeps_every_score_and_name() {
    let powers = (0..70).map(|power| 2_f64.powi(power));
    let near_powers = powers.flat_map(|power| [power - 1.0, power, power + 1.0, power + 0.5]);
    let others = [247.0, 248.0, f64::MAX, f64::MIN_POSITIVE, f64::INFINITY];
    for (index, score) in near_powers.chain(others).enumerate() {
        let name = vec![b'n'; index];
        let items = vec![(&name[..], -score), (b"z", score)];
        let entry = build(b"key", items.clone(), &config(2, 1000));
        assert_eq!(entry.encoding(), "listpack");
        assert_eq!(SortedSet::of(&entry).iter().collect::<Vec<_>>(), items);
    }
}

#[test]
fn a_small_integer_score_takes_one_byte() {
    let entry = build(b"key", vec![(b"a", 0.0), (b"b", 247.0)], &config(2, 1));
    assert_eq!(entry.inline().len(), 2 + 2 * 3);
}

#[test]
fn no_configuration_packs_a_huge_set() {
    let unlimited = config(usize::MAX, usize::MAX);
    let mut entry = Entry::new(b"key", Kind::SortedSet, &[]);
    for byte in 0..70 {
        update(&mut entry, &[byte; 1000], &unlimited, |_| Some(1.0));
        assert_eq!(entry.object().is_some(), byte >= 65);
    }
    assert_eq!(SortedSet::of(&entry).rank(&[69; 1000]), Some((69, 1.0)));
    let entry = build(b"key", vec![(&[0; 70_000], 1.0)], &unlimited);
    assert_eq!(entry.encoding(), "skiplist");
}
