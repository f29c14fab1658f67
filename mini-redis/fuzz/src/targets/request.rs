//! The request parsers. Two bytes choose the limits and the pieces, and the rest is what a client
//! sends. It must parse alike whole and in pieces, with the fast parser and without.

use fastrand::Rng;
use mini_redis::resp::{Limits, OwnedArgs, Parser, ProtocolError, Source, Words, parse_whole};

use crate::encode;

/// It stands for a run of letters, so that a short input can reach the limits on lengths.
const FILLER: u8 = 0xfe;
const FILLER_LEN: usize = 16_380;
const MOST_FILLERS: usize = 8;

type Parsed = (Vec<OwnedArgs>, Option<ProtocolError>);

pub fn run(input: &[u8]) {
    let &[settings, seed, ref text @ ..] = input else {
        return;
    };
    let limits = Limits {
        longest_argument: 1 << 20,
        authenticated: settings & 1 == 0,
    };
    let parts = Vec::from_iter(text.splitn(MOST_FILLERS, |&byte| byte == FILLER));
    let stream = parts.join(&[b'x'; FILLER_LEN][..]);
    let longest_piece = (1 << (settings >> 1 & 7)) + stream.len() / 256;
    let mut random = Rng::with_seed(seed.into());

    let whole = parse(&stream, limits, false, || stream.len());
    let pieces = || random.usize(1..=longest_piece);
    assert_eq!(parse(&stream, limits, false, pieces), whole);
    // A stranger's requests never take the fast path.
    if limits.authenticated {
        let pieces = || random.usize(1..=longest_piece);
        assert_eq!(parse(&stream, limits, true, pieces), whole);
        assert_eq!(parse(&stream, limits, true, || stream.len()), whole);

        let encoded = Vec::from_iter(whole.0.iter().map(|it| encode(it.iter()))).concat();
        let again = parse(&encoded, limits, true, || encoded.len());
        assert_eq!(again, (whole.0, None));
    }
}

/// What has arrived, and how much of it the parser has asked for.
struct Arrived<'a> {
    bytes: &'a [u8],
    needed: usize,
}

impl Source for Arrived<'_> {
    fn bytes(&self) -> &[u8] {
        self.bytes
    }

    fn consume(&mut self, count: usize) {
        self.bytes.consume(count);
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        Source::take(&mut self.bytes, count)
    }

    fn need(&mut self, count: usize) {
        self.needed = count;
    }
}

/// As the read stage does it: the parser is not woken until it has what it asked for.
fn parse(stream: &[u8], limits: Limits, is_fast: bool, mut piece: impl FnMut() -> usize) -> Parsed {
    let (mut parser, mut requests) = (Parser::default(), Vec::new());
    let (mut consumed, mut arrived, mut needed) = (0, 0, 0);
    while arrived < stream.len() {
        arrived = stream.len().min(arrived + piece());
        let bytes = &stream[consumed..arrived];
        if bytes.len() < needed {
            continue;
        }
        let mut source = Arrived { bytes, needed: 0 };
        loop {
            let mut words = Words::new();
            if is_fast
                && parser.is_idle()
                && let Some(rest) = parse_whole(source.bytes, &mut words)
            {
                requests.push(words.iter().collect());
                source.bytes = rest;
                continue;
            }
            assert!(words.is_empty());
            match parser.next(&mut source, limits) {
                Ok(Some(request)) => requests.push(request),
                Ok(None) => break,
                Err(error) => return (requests, Some(error)),
            }
        }
        (consumed, needed) = (arrived - source.bytes.len(), source.needed);
    }
    (requests, None)
}
