//! The kinds of word in the grammar. Each is mostly ordinary, and now and then extreme or invalid.

use fastrand::Rng;

use super::libraries;

const TYPES: &str = "string list hash set zset stream";

const EXTREME_INTEGERS: &str = "9223372036854775807 -9223372036854775808 9223372036854775806 \
    -9223372036854775807 4611686018427387904 4294967296 -4294967296 2147483648 -2147483649";
const NOT_INTEGERS: &str = "9223372036854775808 -9223372036854775809 1.5 +1 01 -0 1e2 x ";
const ODD_FLOATS: &str = "inf -inf +inf Infinity nan 1e400 -1e400 1e308 -1.7e308 5e-324 -0 .5 5. \
    +2 1E3 1e-7 5e18 9007199254740993 0.000001 1e 1,5 --1 0x10 -0x1.8p1 x ";
const ODD_IDS: &str = "0 0-0 0-1 - + $ > * 5- -5 1-2-3 1-x x 18446744073709551615 \
    18446744073709551615-18446744073709551615 18446744073709551616 3-18446744073709551615 ";

pub struct Words {
    pub random: Rng,
    pub in_transaction: bool,
    /// Words are all valid, and there are more different ones.
    pub is_in_bulk: bool,
    /// The first part of the newest stream ID.
    stream_clock: u64,
}

impl Words {
    pub fn new(mut random: Rng) -> Self {
        Self {
            // In the far future, XADD's `*` carries on from the last ID, and later IDs still fit.
            stream_clock: if random.bool() { 20 } else { 5_000_000_000_000 },
            random,
            in_transaction: false,
            is_in_bulk: false,
        }
    }

    pub fn draw(&mut self, kind: &str) -> Vec<u8> {
        let is_odd = !self.is_in_bulk && self.random.u32(..25) == 0;
        match kind {
            "value" | "member" | "field" if is_odd => self.odd_text(),
            "library" => libraries::source(&mut self.random, is_odd).into(),
            "libraries" => libraries::payload(&mut self.random),
            _ if is_odd && let Some(word) = self.odd(kind) => word.into(),
            _ => self.ordinary(kind).into(),
        }
    }

    /// What a command says about how many keys follow.
    pub fn key_count(&mut self, actual: usize) -> Vec<u8> {
        match self.random.u32(..30) {
            0 => self.one_of("0 -1 1 2 4 9223372036854775807 x").into(),
            _ => actual.to_string().into(),
        }
    }

    fn ordinary(&mut self, kind: &str) -> String {
        match kind {
            "key" => {
                let kind = self.one_of(TYPES);
                self.ordinary(&kind)
            }
            "stream" => format!("stream:{}", self.one_of("0 0 0 1")),
            "string" | "list" | "hash" | "set" | "zset" => format!("{kind}:{}", self.number(0, 2)),
            // All scores in these two are equal, or Redis promises nothing about ranges by name.
            "names" => format!("names:{}", self.number(0, 1)),
            "operand" => {
                let kind = self.one_of("zset zset zset set");
                self.ordinary(&kind)
            }
            "type" => self.one_of(TYPES),
            "db" => self.one_of("0 0 0 0 1 2"),
            "pattern" => self.one_of("* *:0 s* *1* ? ?? [a-c]* [^a]* m? *[0-4] \\a *e*:[12]"),
            "value" | "member" => match self.random.u32(..4) {
                _ if self.is_in_bulk => format!("m{}", self.number(0, 999)),
                0 => self.number(-2, 6),
                1 => format!("m{}", self.number(0, 15)),
                _ => self.one_of("a b c d e ab ba abc"),
            },
            "field" if self.is_in_bulk => self.ordinary("member"),
            "field" => self.one_of("a b c d 1 m1"),
            // Those of `1` and of `a`.
            "digest" => self.one_of("65cd25028f98f158 E6C632B61E964E1F e6c632b61e964e1f"),
            "quarter" => self.one_of("0 1 -1 0.25 -2.5 3.75 1e1"),
            "item" => self.one_of("1 2 3 4 -1 1.5 10 a"),
            "weight-key" => format!("w:{}", self.one_of("1 2 3 4 -1 10 a")),
            "by-pattern" => self.one_of("w:* w:* w:*->f w:*-> *"),
            "get-pattern" => self.one_of("# # w:* w:*->f w:*->g w:1 string:*"),
            "hyperloglog" => format!("hll:{}", self.number(0, 3)),
            "element" => self.number(0, 1 << 40),
            "map" => format!("geo:{}", self.number(0, 1)),
            "longitude" => format!("{:.7}", 12.0 + 3.0 * self.random.f64()),
            "latitude" => format!("{:.7}", -1.0 + 3.0 * self.random.f64()),
            "distance" => self.one_of("0 30 100 150.5 400 2000"),
            "unit" => self.one_of("km km KM mi m ft"),
            "library-name" => self.one_of("one two three"),
            "function" => self.one_of("append APPEND read echo fail missing"),
            "numeral" if self.is_in_bulk => self.number(-500, 500),
            "numeral" | "integer" => self.number(-9, 9),
            "float" => self.one_of("1 -1 0 0.1 0.2 -0.3 2.5 10.25 3e2 1.0e-3 1234.5678"),
            "score" if self.is_in_bulk => self.number(-50, 50),
            "score" => self.one_of("0 1 1 2 3 4 5 -1 -3 1.5 0.1 -2.25 10 1e10"),
            "weight" => self.one_of("0 1 2 -1 0.5 3"),
            "min" => self.one_of("-inf -inf -5 0 (0 1 (1 1.5 2 (3 (-inf"),
            "max" => self.one_of("+inf inf 20 0 (1 2 (2 3 5 (10 (inf"),
            "first" => self.one_of("- - [ [0 [a (a [ab (b [c [m1"),
            "last" => self.one_of("+ + [z (m5 [m50 [e (c [b (ab [5"),
            "index" | "position" if self.random.u32(..6) == 0 => self.number(-200, 200),
            "index" | "position" => self.number(-6, 6),
            "count" => self.one_of("0 1 1 2 2 3 5 20 100"),
            "draws" => self.one_of("0 1 2 3 7 30 1000 -1 -2 -7 -30"),
            "length" | "total" => self.one_of("0 2 5 10 20 20 50 50"),
            "cursor" => "0".into(),
            "offset" => self.one_of("0 0 1 2 5 9 43 70"),
            "bit" => self.number(0, 1),
            "bit-offset" | "bit-index" if self.random.bool() => self.number(0, 200),
            "bit-offset" => self.number(0, 20),
            "bit-index" => self.number(-40, 20),
            "field-type" => self.one_of("u1 i1 u4 i5 u8 i8 u13 i16 u32 i32 u63 i63 i64"),
            "field-offset" => self.one_of("0 1 7 8 13 64 100 #0 #1 #3"),
            "field-value" => self.one_of("0 1 -1 7 -8 100 127 128 255 256 -129 65536 4294967295"),
            "seconds" => self.number(100_000, 900_000),
            "milliseconds" => self.number(100_000_000, 900_000_000),
            "unix-seconds" => self.number(4_000_000_000, 4_000_000_003),
            "unix-milliseconds" => self.one_of("4000000000000 4000000001499 4000000002500"),
            "timeout" if self.in_transaction => self.one_of("0 0.001 1 2.5 1e3"),
            "timeout" => "0.001".into(),
            "block" if self.in_transaction => self.one_of("0 1 5000"),
            "block" => "1".into(),
            "group" => self.one_of("g0 g0 g0 g1"),
            "consumer" => self.one_of("c0 c0 c1 c2"),
            "new-id" => {
                self.stream_clock += u64::from(self.random.u32(..4) > 0);
                let sequence = self.one_of("-0 -* -* -* -1 ");
                format!("{}{sequence}", self.stream_clock)
            }
            "id" => {
                let time = self.stream_clock + 1 - self.random.u64(..14);
                format!("{time}{}", self.one_of("-0 -0 -0 -1 "))
            }
            "from-id" | "to-id" => match self.random.u32(..5) {
                ..2 => if kind == "from-id" { "-" } else { "+" }.into(),
                2 => format!("({}", self.ordinary("id")),
                _ => self.ordinary("id"),
            },
            "read-id" if self.random.u32(..3) == 0 => self.one_of("0 $ +"),
            "read-id" => self.ordinary("id"),
            "unread-id" => match self.random.u32(..6) {
                0 => self.ordinary("id"),
                1 => "0".into(),
                _ => ">".into(),
            },
            // Either nothing has been idle for this long, or only what was given an `age`.
            "idle" => self.one_of("0 0 0 1000000000"),
            "age" => self.one_of("0 5000000000"),
            "past" => self.one_of("1000 1000000000000"),
            _ => panic!("the grammar has no ${kind}"),
        }
    }

    fn odd(&mut self, kind: &str) -> Option<String> {
        let choices = match kind {
            "string" | "list" | "hash" | "set" | "zset" | "stream" | "operand" => {
                return Some(self.ordinary("key"));
            }
            "hyperloglog" | "map" => "string:0 list:0 missing",
            "digest" => "0 65cd25028f98f1580 xxxxxxxxxxxxxxxx ",
            "quarter" => "inf -inf nan x ",
            "longitude" | "latitude" => "180.1 -181 nan inf x ",
            "distance" => "-1 nan x ",
            "unit" => "yd ",
            "key" => "missing \0\r\n ",
            "type" => "STRING nope",
            "db" => "15 16 -1 2147483648 x ",
            "pattern" => "[ [a [] [^] \\ [z-a]* **?* ",
            "numeral" | "integer" | "index" | "count" | "length" | "bit-index" => {
                let choices = [EXTREME_INTEGERS, NOT_INTEGERS, "-1 -2 32768 -32769 70000"];
                self.random.choice(choices)?
            }
            "float" | "score" | "weight" => ODD_FLOATS,
            "min" | "max" => "( (( (x x nan (nan [1 1e400 -0 (-0 +inf -inf (+inf",
            "first" | "last" => "a ( + - +a -a ",
            // Redis tries to build the reply to a huge negative count.
            "draws" => "9223372036854775807 4611686018427387904 -9223372036854775808 1.5 x",
            // Redis's LSET cuts an index to 32 bits.
            "position" => "2147483647 -2147483648 9223372036854775808 1.5 x ",
            // Redis overflows on these two near the ends of 64 bits.
            "total" => "4611686018427387904 -1 9223372036854775808 x",
            "field-value" => {
                "9223372036854775807 4611686018427387904 -4611686018427387904 -4294967296 1.5 x"
            }
            "cursor" => "1 7 18446744073709551615 18446744073709551616 x 1.5",
            "offset" => "-1 300 33000 536870912 9223372036854775807 x",
            "bit" => "2 -1 x ",
            "bit-offset" => "-1 5000 270000 4294967296 9223372036854775807 #1 x",
            "field-type" => "u64 i65 u0 i0 u i x8 I8 U8 i-1 8 ",
            "field-offset" => "-1 #-1 # #x 4294967296 #4294967296 9223372036854775807 x",
            "seconds" | "milliseconds" | "unix-seconds" | "unix-milliseconds" => {
                "0 -1 -100 1000000000 9223372036854775807 -9223372036854775808 \
                 9223372036854776 -9223372036854776 99999999999999 1.5 x"
            }
            "timeout" | "block" => "-1 -1.5 x nan 1e400 9223372036854775807 ",
            "group" | "consumer" => "other ",
            "new-id" | "id" | "read-id" | "unread-id" => ODD_IDS,
            "from-id" | "to-id" if self.random.bool() => ODD_IDS,
            "from-id" | "to-id" => "( (- (+ (0-0 (0 (18446744073709551615-18446744073709551615",
            "idle" | "age" | "past" => "-1 x 9223372036854775807",
            _ => return None,
        };
        Some(self.one_of(choices))
    }

    /// Lengths on both sides of the thresholds, any bytes, and numbers.
    fn odd_text(&mut self) -> Vec<u8> {
        let lengths = [0, 8, 9, 44, 45, 64, 65, 127, 128, 255, 256, 401];
        match self.random.u32(..100) {
            0 => vec![b'L'; self.random.choice([4_100, 9_000, 40_000]).unwrap()],
            1..40 => vec![self.random.u8(b'x'..=b'y'); self.random.choice(lengths).unwrap()],
            40..60 => (0..3).map(|_| self.random.u8(..)).collect(),
            60..75 => self.one_of(EXTREME_INTEGERS).into(),
            75..90 => self.one_of(NOT_INTEGERS).into(),
            _ => self.one_of(ODD_FLOATS).into(),
        }
    }

    fn number(&mut self, least: i64, greatest: i64) -> String {
        self.random.i64(least..=greatest).to_string()
    }

    /// A space at the end adds the empty word.
    fn one_of(&mut self, choices: &str) -> String {
        let choices: Vec<_> = choices.split(' ').collect();
        self.random.choice(choices).unwrap().to_owned()
    }
}
