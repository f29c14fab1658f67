use std::sync::Arc;

use fastrand::Rng;

use super::*;

const LIMITS: Limits = Limits {
    longest_argument: 100_000,
    authenticated: true,
};

type Parsed = (Vec<OwnedArgs>, Option<ProtocolError>);

/// Feeds `stream` in pieces, as the read stage does, with or without the fast path.
fn parse(stream: &[u8], fast_path: bool, mut piece_len: impl FnMut() -> usize) -> Parsed {
    let (mut parser, mut requests) = (Parser::default(), Vec::new());
    let (mut consumed, mut arrived) = (0, 0);
    while arrived < stream.len() {
        arrived = stream.len().min(arrived + piece_len());
        let mut source = &stream[consumed..arrived];
        loop {
            let mut words = Words::new();
            if fast_path
                && parser.is_idle()
                && let Some(rest) = parse_whole(source, &mut words)
            {
                requests.push(words.iter().collect());
                source = rest;
                continue;
            }
            match parser.next(&mut source, LIMITS) {
                Ok(Some(request)) => requests.push(request),
                Ok(None) => break,
                Err(error) => return (requests, Some(error)),
            }
        }
        consumed = arrived - source.len();
    }
    (requests, None)
}

fn random_stream(random: &mut Rng) -> (Vec<u8>, Vec<OwnedArgs>) {
    let (mut stream, mut requests) = (Reply::default(), Vec::new());
    for _ in 0..random.usize(1..8) {
        let is_inline = random.u8(..4) == 0;
        let words: Vec<Vec<u8>> = (0..random.usize(..5))
            .map(|_| match random.u8(..60) {
                0 if !is_inline => vec![b'L'; LARGE_ARGUMENT - 2 + random.usize(..4)],
                _ => (0..random.usize(..14))
                    .map(|_| *random.choice(b"ab01*$\r\n\"' \\\0\xff").unwrap())
                    .collect(),
            })
            .collect();
        if is_inline {
            for word in &words {
                stream.raw(format!("\"{}\" ", word.escape_ascii()).as_bytes());
            }
            stream.raw(if random.bool() { b"\n" } else { b"\r\n" });
        } else {
            stream.bulks(&words);
        }
        requests.push(words.iter().collect());
    }
    (stream.flatten().to_vec(), requests)
}

#[test]
fn any_split_of_valid_requests_gives_those_requests() {
    for seed in 0..1_000 {
        let mut random = Rng::with_seed(seed);
        let (stream, requests) = random_stream(&mut random);
        for most in [1, 7, 100, 1 << 20] {
            let parsed = parse(&stream, true, || random.usize(1..=most));
            assert_eq!(parsed, (requests.clone(), None), "seed {seed}");
        }
    }
}

#[test]
fn any_split_of_damaged_requests_parses_alike() {
    let mut errors = 0;
    for seed in 0..3_000 {
        let mut random = Rng::with_seed(seed);
        let (mut stream, _) = random_stream(&mut random);
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..stream.len().min(200));
            match random.choice(b"0019-+*$\r\n\" x\0\0\0").unwrap() {
                0 if stream.len() > 1 => _ = stream.remove(at),
                &byte if random.bool() => stream[at] = byte,
                &byte => stream.insert(at, byte),
            }
        }
        let whole = parse(&stream, false, || stream.len());
        errors += usize::from(whole.1.is_some());
        for most in [1, 7, 100, 1 << 20] {
            let split = parse(&stream, true, || random.usize(1..=most));
            assert_eq!(split, whole, "seed {seed}");
        }
    }
    assert!(errors > 1_000);
}

#[test]
fn a_line_is_too_long_by_its_length_and_not_by_its_pieces() {
    for (len, is_refused) in [(65_536, false), (65_537, true)] {
        let line = [vec![b'a'; len], vec![b'\n']].concat();
        for piece in [1, 1_000, 1 << 20] {
            assert_eq!(parse(&line, true, || piece).1.is_some(), is_refused);
        }
    }
}

#[test]
fn chunks_shared_strings_late_headers_and_rewinds_keep_the_bytes_in_order() {
    for seed in 0..100 {
        let (mut rng, mut reply) = (Rng::with_seed(seed), Reply::default());
        let (mut expected, mut marks) = (Vec::new(), Vec::new());
        for step in 0..60 {
            let string = vec![step; rng.usize(..400_000) >> rng.u32(..12)];
            let encoded = [
                format!("${}\r\n", string.len()).as_bytes(),
                &string,
                b"\r\n",
            ]
            .concat();
            match rng.u8(..9) {
                0 | 1 => marks.push((reply.mark(), expected.len())),
                2 if let Some((mark, len)) = marks.pop() => {
                    reply.rewind(mark);
                    expected.truncate(len);
                }
                3 if let Some((mark, len)) = marks.pop() => {
                    reply.insert_at(mark, |reply| reply.array(1));
                    expected.splice(len..len, *b"*1\r\n");
                }
                kind => {
                    match kind {
                        4 => reply.bulk_shared(&string.into()),
                        _ => reply.bulk(string),
                    }
                    expected.extend(encoded);
                }
            }
        }
        let (mut copy, mut drained) = (Reply::default(), Vec::<u8>::new());
        copy.append(&reply);
        reply.drain(|part: Part<'_>| drained.extend(part.bytes()));
        assert!(
            drained == expected && copy.flatten() == expected,
            "seed {seed}"
        );
        assert_eq!(reply.len(), 0);
    }
}

#[test]
fn each_large_argument_finds_its_own_buffer_and_a_part_of_one_finds_none() {
    let mut rng = Rng::with_seed(3);
    let mut buffers = Vec::from_iter((0..50).map(|_| Arc::new(vec![0; LARGE_ARGUMENT + 1])));
    rng.shuffle(&mut buffers);
    let mut request = OwnedArgs::default();
    for buffer in &buffers {
        request.push_large(Arc::clone(buffer));
    }
    request.with(|args| {
        for (word, buffer) in args.iter().zip(&buffers) {
            assert!(Arc::ptr_eq(args.buffer_of(word).unwrap(), buffer));
            assert!(args.buffer_of(&word[1..]).is_none());
            assert!(args.buffer_of(&word[..LARGE_ARGUMENT]).is_none());
        }
    });
}
