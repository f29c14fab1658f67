//! Lua 5.1's patterns. They backtrack, so a short one can take years. Lua's own matcher cannot be
//! interrupted; this one counts its steps, and asks now and then whether to go on.

const MOST_CAPTURES: usize = 32;
/// Each capture and each repetition that may be taken back is a level of recursion.
const DEEPEST: usize = 5000;
const STEPS_PER_CHECK: usize = 10_000;

pub const BAD_CAPTURE_INDEX: Halt = Halt::Invalid("invalid capture index");

pub enum Halt {
    /// With Lua's words. As in Lua, a fault shows only when matching gets that far.
    Invalid(&'static str),
    Stopped,
}

type Outcome<T> = Result<T, Halt>;

#[derive(Clone, Copy)]
pub enum Capture {
    Open { start: usize },
    Text { start: usize, end: usize },
    Position(usize),
}

/// It has no destructor, so a Lua error may jump over it.
pub struct Matcher<'a> {
    pub subject: &'a [u8],
    pattern: &'a [u8],
    captures: [Capture; MOST_CAPTURES],
    capture_count: usize,
    steps: usize,
    must_stop: fn() -> bool,
}

/// Whether `string.find` takes a pattern for plain text.
pub fn is_plain(pattern: &[u8]) -> bool {
    !(pattern.iter().take_while(|&&byte| byte != 0)).any(|byte| b"^$*+?.([%-".contains(byte))
}

impl<'a> Matcher<'a> {
    /// A pattern ends at its first NUL.
    pub fn new(subject: &'a [u8], pattern: &'a [u8], must_stop: fn() -> bool) -> Self {
        Self {
            subject,
            pattern: &pattern[..memchr::memchr(0, pattern).unwrap_or(pattern.len())],
            captures: [Capture::Position(0); MOST_CAPTURES],
            capture_count: 0,
            steps: 0,
            must_stop,
        }
    }

    /// Drops a leading `^`, and tells whether there was one. To `gmatch` it is an ordinary byte.
    pub fn take_anchor(&mut self) -> bool {
        let rest = self.pattern.strip_prefix(b"^");
        self.pattern = rest.unwrap_or(self.pattern);
        rest.is_some()
    }

    /// The start and end of the first match at or, unless it is anchored, after `from`.
    pub fn find(&mut self, from: usize, is_anchored: bool) -> Outcome<Option<(usize, usize)>> {
        let last = if is_anchored {
            from
        } else {
            self.subject.len()
        };
        for start in from..=last {
            self.capture_count = 0;
            if let Some(end) = self.walk(start, self.pattern, 0)? {
                return Ok(Some((start, end)));
            }
        }
        Ok(None)
    }

    /// Those of the last match.
    pub fn captures(&self) -> &[Capture] {
        &self.captures[..self.capture_count]
    }

    /// Counts work, of which looking at one byte is one step.
    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps += steps;
        if self.steps >= STEPS_PER_CHECK {
            self.steps = 0;
            if (self.must_stop)() {
                return Err(Halt::Stopped);
            }
        }
        Ok(())
    }

    /// Where `pattern` ends if it matches from `at`.
    fn walk(&mut self, mut at: usize, mut pattern: &[u8], depth: usize) -> Outcome<Option<usize>> {
        if depth > DEEPEST {
            return Err(Halt::Invalid("pattern too complex"));
        }
        loop {
            self.spend(1)?;
            let (next, rest) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.subject.len()).then_some(at)),
                [b'(', b')', rest @ ..] => {
                    return self.open(Capture::Position(at), at, rest, depth);
                }
                [b'(', rest @ ..] => {
                    return self.open(Capture::Open { start: at }, at, rest, depth);
                }
                [b')', rest @ ..] => return self.close(at, rest, depth),
                [b'%', b'b', left, right, rest @ ..] => (self.balanced(at, *left, *right)?, rest),
                [b'%', b'b', ..] => return Err(Halt::Invalid("unbalanced pattern")),
                [b'%', b'f', rest @ ..] => self.frontier(at, rest)?,
                [b'%', digit @ b'0'..=b'9', rest @ ..] => (self.same_again(at, *digit)?, rest),
                _ => match split_class(pattern)? {
                    (class, [sign @ (b'?' | b'*' | b'+'), rest @ ..]) => {
                        let (least, most) = match sign {
                            b'?' => (0, 1),
                            b'*' => (0, usize::MAX),
                            _ => (1, usize::MAX),
                        };
                        let mut count = 0;
                        while count < most && self.accepts(class, at + count)? {
                            count += 1;
                        }
                        for taken in (least + 1..=count).rev() {
                            if let Some(end) = self.walk(at + taken, rest, depth + 1)? {
                                return Ok(Some(end));
                            }
                        }
                        ((count >= least).then_some(at + least), rest)
                    }
                    (class, [b'-', rest @ ..]) => return self.shortest(at, class, rest, depth),
                    (class, rest) => (self.accepts(class, at)?.then_some(at + 1), rest),
                },
            };
            let Some(next) = next else { return Ok(None) };
            (at, pattern) = (next, rest);
        }
    }

    fn accepts(&mut self, class: &[u8], at: usize) -> Outcome<bool> {
        self.spend(class.len())?;
        Ok((self.subject.get(at)).is_some_and(|&byte| is_in_class(byte, class)))
    }

    fn shortest(
        &mut self,
        mut at: usize,
        class: &[u8],
        rest: &[u8],
        depth: usize,
    ) -> Outcome<Option<usize>> {
        self.spend(class.len())?;
        loop {
            let end = self.walk(at, rest, depth + 1)?;
            if end.is_some() || !self.accepts(class, at)? {
                return Ok(end);
            }
            at += 1;
        }
    }

    fn open(
        &mut self,
        capture: Capture,
        at: usize,
        rest: &[u8],
        depth: usize,
    ) -> Outcome<Option<usize>> {
        let slot = self.captures.get_mut(self.capture_count);
        *slot.ok_or(Halt::Invalid("too many captures"))? = capture;
        self.capture_count += 1;
        let end = self.walk(at, rest, depth + 1)?;
        self.capture_count -= usize::from(end.is_none());
        Ok(end)
    }

    fn close(&mut self, at: usize, rest: &[u8], depth: usize) -> Outcome<Option<usize>> {
        for index in (0..self.capture_count).rev() {
            if let Capture::Open { start } = self.captures[index] {
                self.captures[index] = Capture::Text { start, end: at };
                let end = self.walk(at, rest, depth + 1)?;
                if end.is_none() {
                    self.captures[index] = Capture::Open { start };
                }
                return Ok(end);
            }
        }
        Err(Halt::Invalid("invalid pattern capture"))
    }

    /// `%bxy`
    fn balanced(&mut self, at: usize, left: u8, right: u8) -> Outcome<Option<usize>> {
        if self.subject.get(at) != Some(&left) {
            return Ok(None);
        }
        let mut unclosed = 1_usize;
        for (end, &byte) in (at + 2..).zip(&self.subject[at + 1..]) {
            self.spend(1)?;
            if byte == right {
                unclosed -= 1;
            } else if byte == left {
                unclosed += 1;
            }
            if unclosed == 0 {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    /// `%f[set]`. Beyond either end of the subject there is a NUL.
    fn frontier<'p>(&mut self, at: usize, pattern: &'p [u8]) -> Outcome<(Option<usize>, &'p [u8])> {
        if !pattern.starts_with(b"[") {
            return Err(Halt::Invalid("missing '[' after '%f' in pattern"));
        }
        let (set, rest) = split_class(pattern)?;
        self.spend(set.len())?;
        let is_inside = |byte: Option<&u8>| is_in_class(byte.copied().unwrap_or(0), set);
        let is_edge = !is_inside(self.subject[..at].last()) && is_inside(self.subject.get(at));
        Ok((is_edge.then_some(at), rest))
    }

    /// `%1` to `%9`
    fn same_again(&mut self, at: usize, digit: u8) -> Outcome<Option<usize>> {
        match self.captures().get(usize::from(digit.wrapping_sub(b'1'))) {
            None | Some(Capture::Open { .. }) => Err(BAD_CAPTURE_INDEX),
            Some(Capture::Position(_)) => Ok(None),
            Some(&Capture::Text { start, end }) => {
                self.spend(end - start)?;
                let is_same = self.subject[at..].starts_with(&self.subject[start..end]);
                Ok(is_same.then_some(at + end - start))
            }
        }
    }
}

/// Splits off what stands for one byte: `x`, `.`, `%x` or `[set]`. `pattern` is not empty.
fn split_class(pattern: &[u8]) -> Outcome<(&[u8], &[u8])> {
    let len = match pattern {
        [b'%'] => return Err(Halt::Invalid("malformed pattern (ends with '%')")),
        [b'%', ..] => 2,
        [b'[', members @ ..] => {
            // The first member may be a `]`.
            let first = 1 + usize::from(members.starts_with(b"^"));
            let mut index = first;
            loop {
                index += match pattern.get(index) {
                    None => return Err(Halt::Invalid("malformed pattern (missing ']')")),
                    Some(b']') if index > first => break index + 1,
                    Some(b'%') => 2,
                    Some(_) => 1,
                };
            }
        }
        _ => 1,
    };
    Ok(pattern.split_at(len))
}

fn is_in_class(byte: u8, class: &[u8]) -> bool {
    match class {
        [b'.'] => true,
        [b'%', name] => is_in_named(byte, *name),
        [b'[', b'^', members @ .., _] => !is_in_set(byte, members),
        [b'[', members @ .., _] => is_in_set(byte, members),
        _ => class == [byte],
    }
}

fn is_in_set(byte: u8, mut members: &[u8]) -> bool {
    loop {
        let (is_member, rest) = match members {
            [] => return false,
            [b'%', name, rest @ ..] => (is_in_named(byte, *name), rest),
            // After a range that ends in `%`, as in `[a-%%]`, Lua reads on into the bracket.
            [b'%'] => return byte == b']',
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [member, rest @ ..] => (*member == byte, rest),
        };
        if is_member {
            return true;
        }
        members = rest;
    }
}

/// A capital names the complement, and any other byte stands for itself.
fn is_in_named(byte: u8, name: u8) -> bool {
    let is_member = match name.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return byte == name,
    };
    is_member != name.is_ascii_uppercase()
}
