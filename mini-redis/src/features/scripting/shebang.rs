//! A script's optional first line, such as `#!lua flags=no-writes`.

use crate::lua::ScriptFlags;
use crate::resp::inline;

/// Returns the code too, from the first line's end, so that lines keep their numbers. The error is
/// a reply's text.
pub fn split(source: &[u8]) -> Result<(Option<ScriptFlags>, &[u8]), Vec<u8>> {
    if !source.starts_with(b"#!") {
        return Ok((None, source));
    }
    let quoting =
        |problem: &str, word: &[u8]| [problem.as_bytes(), &word[..word.len().min(128)]].concat();
    let end = memchr::memchr(b'\n', source).ok_or("ERR Invalid script shebang")?;
    let words = inline::split(&source[..end]).ok_or("ERR Invalid engine in script shebang")?;
    let mut words = words.iter();
    if let Some(engine) = words.next().filter(|&engine| engine != b"#!lua") {
        return Err(quoting("ERR Unexpected engine in script shebang: ", engine));
    }
    let mut declared = ScriptFlags::empty();
    for option in words {
        let flags = (option.strip_prefix(b"flags="))
            .ok_or_else(|| quoting("ERR Unknown lua shebang option: ", option))?;
        for flag in flags
            .split(|&byte| byte == b',')
            .filter(|_| !flags.is_empty())
        {
            declared |= ScriptFlags::named(flag)
                .ok_or_else(|| quoting("ERR Unexpected flag in script shebang: ", flag))?;
        }
    }
    Ok((Some(declared), &source[end..]))
}
