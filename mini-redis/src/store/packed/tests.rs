use super::*;
use crate::store::Kind;
use crate::store::samples::{random_string, strings};

#[test]
fn splices_and_walks_agree_with_a_vector() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut entry, mut model) = (Entry::new(b"key", Kind::List, &[]), Vec::new());
    for _ in 0..3_000 {
        let start = random.usize(..=model.len());
        let range = start
            ..model
                .len()
                .min(start + random.usize(..2 + model.len() / 20));
        let run = Packed::of(&entry).slice(range.clone());
        assert_eq!(
            strings(run.clone().map(Element::word)),
            model[range.clone()]
        );

        let added: Vec<_> = (0..random.u8(..4))
            .map(|_| random_string(&mut random))
            .collect();
        let span = run.span();
        splice(&mut entry, span, added.iter().map(|new| Element::new(new)));
        model.splice(range, added);

        let whole = Packed::of(&entry);
        assert_eq!(whole.size(), entry.inline().len());
        assert_eq!(strings(whole.clone().map(Element::word)), model);
        let backwards = strings(whole.rev().map(Element::word));
        assert!(backwards.iter().eq(model.iter().rev()));
    }
}

#[test]
fn a_short_string_costs_one_byte_and_an_integer_its_width() {
    for (text, size) in [
        ("", 1),
        ("word", 5),
        ("007", 4),
        ("127", 2),
        ("-128", 2),
        ("128", 3),
        ("1000000", 4),
        ("-9223372036854775808", 9),
    ] {
        assert_eq!(Element::new(text.as_bytes()).size(), size, "{text}");
    }
}
