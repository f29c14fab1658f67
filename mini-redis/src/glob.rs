//! Redis's glob patterns, over bytes: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.

/// Takes at most the product of the two lengths, whatever the pattern.
pub fn matches(pattern: &[u8], text: &[u8]) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    // Only the last star ever needs to take more: it can absorb whatever an earlier one might have.
    let mut last_star: Option<(&[u8], &[u8])> = None;
    while let [byte, rest_of_text @ ..] = text {
        if let [b'*', rest @ ..] = pattern {
            if rest.is_empty() {
                return true;
            }
            last_star = Some((rest, rest_of_text));
            pattern = rest;
        } else if let Some(rest) = match_one(pattern, *byte) {
            (pattern, text) = (rest, rest_of_text);
        } else if let Some(retry) = last_star {
            (pattern, text) = retry;
            last_star = Some((pattern, text.get(1..).unwrap_or_default()));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (matched, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = search_class(class, byte);
            (!found, rest)
        }
        [b'[', class @ ..] => search_class(class, byte),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    };
    matched.then_some(rest)
}

/// A class that is never closed runs to the end of the pattern.
fn search_class(mut class: &[u8], byte: u8) -> (bool, &[u8]) {
    let mut found = false;
    loop {
        let (from, to, rest) = match class {
            [] => return (found, class),
            [b']', rest @ ..] => return (found, rest),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [from, b'-', to, rest @ ..] => (from.min(to), from.max(to), rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        found |= (*from..=*to).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn patterns_match_as_documented() {
        for (pattern, text, expected) in [
            ("", "", true),
            ("*", "", true),
            ("?", "", false),
            ("h?llo", "hallo", true),
            ("h*llo", "hllo", true),
            ("h*llo", "hellollo", true),
            ("h*llo", "hellol", false),
            ("*a*b", "xaxbxb", true),
            ("*ab", "aab", true),
            ("*b", "a", false),
            ("h[ae]llo", "hillo", false),
            ("h[^e]llo", "hallo", true),
            ("h[^e]llo", "hello", false),
            ("[z-a]", "m", true),
            (r"[\]]", "]", true),
            ("[ab", "b", true),
            (r"\*", "*", true),
            (r"\*", "a", false),
            (r"a\", r"a\", true),
        ] {
            let found = super::matches(pattern.as_bytes(), text.as_bytes());
            assert_eq!(found, expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn many_stars_do_not_take_exponential_time() {
        let pattern = "a*".repeat(60) + "b";
        assert!(!super::matches(pattern.as_bytes(), &[b'a'; 200]));
    }
}
