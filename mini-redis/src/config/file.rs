//! A config or ACL file as text: reading and replacing it, its lines, and the words on them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use crate::resp::{OwnedArgs, inline};

pub const LARGEST_FILE: u64 = 16 << 20;
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let size = File::open(path)?
        .take(LARGEST_FILE + 1)
        .read_to_end(&mut text)?;
    if size as u64 > LARGEST_FILE {
        return Err(io::Error::other("it is larger than 16 MiB"));
    }
    if text.contains(&0) {
        return Err(io::Error::other(
            "it is UTF-16, or not text; save it as UTF-8",
        ));
    }
    Ok(text)
}

/// A crash leaves the old file or the new one. A symbolic link, the mode and the owner are kept.
pub fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = fs::metadata(&path) {
        // Only root may give a file away.
        let _ = fchown(&new, Some(old.uid()), Some(old.gid()));
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(text)?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    sync_folder_of(&path)
}

/// Makes a file's name survive a crash. Some network and VM shares cannot sync a folder, and say so.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    match File::open(path.parent().unwrap_or(path))?.sync_all() {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::EBADF)) => Ok(()),
        result => result,
    }
}

/// Each with its ending, which is LF, CRLF or CR.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n'))
}

/// A comment has none. `None` if the quotes are unbalanced.
pub fn words(line: &[u8]) -> Option<OwnedArgs> {
    // On any line, since files get joined with `cat`.
    match line
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(line)
        .trim_ascii()
    {
        [b'#', ..] => Some(OwnedArgs::default()),
        line => inline::split(line),
    }
}

/// Writes a word so that [`words`] reads it back as that one word, whatever it holds.
pub(super) fn quote(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"'\\".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        return word.into();
    }
    format!("\"{}\"", word.as_bytes().escape_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_quoting_as_one_word_on_one_line() {
        let mut random = fastrand::Rng::with_seed(3);
        let alphabet: Vec<char> = "ax41 \t\r\n\0\x0b\x7f\"'\\#é\u{feff}".chars().collect();
        for _ in 0..10_000 {
            let len = random.usize(..6);
            let word: String = (0..len)
                .map(|_| random.choice(&alphabet).unwrap())
                .collect();
            let line = format!("name {}\n", quote(&word));
            assert_eq!(lines(line.as_bytes()).count(), 1);
            let read = words(line.as_bytes()).unwrap();
            assert_eq!(read.iter().collect::<Vec<_>>(), [b"name", word.as_bytes()]);
        }
    }
}
