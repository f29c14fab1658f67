//! Splitting a line into words, with the quoting of inline commands and of redis.conf.

use super::OwnedArgs;

/// `None` if a quote is left open, or is closed in the middle of a word.
pub fn split(mut line: &[u8]) -> Option<OwnedArgs> {
    let mut words = OwnedArgs::default();
    loop {
        while let [first, rest @ ..] = line
            && is_space(*first)
        {
            line = rest;
        }
        if line.is_empty() {
            return Some(words);
        }
        let ends_plain_part = |byte: &u8| b" \t\r\n\"'".contains(byte);
        let (plain, rest) =
            line.split_at(line.iter().position(ends_plain_part).unwrap_or(line.len()));
        line = rest;
        if let [quote @ (b'"' | b'\''), rest @ ..] = line {
            let mut word = plain.to_vec();
            line = unquote(*quote, rest, &mut word)?;
            words.push(&word);
        } else {
            words.push(plain);
        }
    }
}

/// Appends the quoted text to `word`, and returns what follows the closing quote.
fn unquote<'a>(quote: u8, mut text: &'a [u8], word: &mut Vec<u8>) -> Option<&'a [u8]> {
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    loop {
        let (byte, rest) = match (quote, text) {
            (_, []) => return None,
            (_, [first, rest @ ..]) if *first == quote => {
                return rest.first().copied().is_none_or(is_space).then_some(rest);
            }
            (b'\'', [b'\\', b'\'', rest @ ..]) => (b'\'', rest),
            (b'"', [b'\\', b'x', high, low, rest @ ..])
                if let (Some(high), Some(low)) = (hex(high), hex(low)) =>
            {
                ((high * 16 + low) as u8, rest)
            }
            (b'"', [b'\\', escaped, rest @ ..]) => (unescape(*escaped), rest),
            (_, [byte, rest @ ..]) => (*byte, rest),
        };
        word.push(byte);
        text = rest;
    }
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'a' => 0x07,
        other => other,
    }
}

/// As C's `isspace`, which counts the vertical tab.
fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}
