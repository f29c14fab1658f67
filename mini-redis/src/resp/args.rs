//! A request's arguments, borrowed or owned.

use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

/// From this size an argument has a buffer of its own, which the keyspace can take over.
pub const LARGE_ARGUMENT: usize = 32 * 1024;

/// Room for a batch of ordinary requests, on the stack.
pub type Words<'a> = SmallVec<[&'a [u8]; 128]>;

/// The command's name and what follows it. It dereferences to a slice of them.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    words: &'a [&'a [u8]],
    /// The buffers that the large words are in, by address. There may be tens of thousands.
    large: &'a [&'a Arc<Vec<u8>>],
}

impl<'a> Args<'a> {
    #[inline]
    pub fn new(words: &'a [&'a [u8]]) -> Self {
        Self { words, large: &[] }
    }

    /// The arguments from `index` on, borrowed from the request and not from `self`.
    #[inline]
    pub fn from(self, index: usize) -> &'a [&'a [u8]] {
        &self.words[index..]
    }

    /// The buffer that holds just this argument, if it has one.
    #[inline]
    pub fn buffer_of(self, word: &[u8]) -> Option<&'a Arc<Vec<u8>>> {
        if word.len() < LARGE_ARGUMENT {
            return None;
        }
        let found = (self.large).binary_search_by_key(&word.as_ptr(), |buffer| buffer.as_ptr());
        Some(self.large[found.ok()?]).filter(|buffer| buffer.len() == word.len())
    }

    /// A copy that outlives the read buffer. Large arguments are shared.
    pub fn to_owned(self) -> OwnedArgs {
        let mut owned = OwnedArgs::default();
        let lengths = self.words.iter().map(|word| word.len());
        owned
            .small
            .reserve_exact(lengths.filter(|&len| len < LARGE_ARGUMENT).sum());
        for word in self.words {
            match self.buffer_of(word) {
                Some(buffer) => owned.push_large(Arc::clone(buffer)),
                None => owned.push(word),
            }
        }
        owned
    }
}

impl<'a> Deref for Args<'a> {
    type Target = [&'a [u8]];

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.words
    }
}

/// Arguments that are kept: of a request that is still arriving, queued or blocked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedArgs {
    lengths: SmallVec<[u32; 4]>,
    /// The small arguments, end to end.
    small: Vec<u8>,
    large: Vec<Arc<Vec<u8>>>,
    footprint: usize,
}

impl OwnedArgs {
    pub fn push(&mut self, word: &[u8]) {
        if word.len() >= LARGE_ARGUMENT {
            return self.push_large(Arc::new(word.to_vec()));
        }
        self.count(word);
        self.small.extend_from_slice(word);
    }

    /// `buffer` must have at least [`LARGE_ARGUMENT`] bytes.
    pub(super) fn push_large(&mut self, buffer: Arc<Vec<u8>>) {
        self.count(&buffer);
        self.large.push(buffer);
    }

    fn count(&mut self, word: &[u8]) {
        // Only the small lengths are ever used as lengths.
        self.lengths.push(word.len().min(LARGE_ARGUMENT) as u32);
        self.footprint += word.len() + size_of::<u32>() + size_of::<&[u8]>();
    }

    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    /// The memory that keeping and running the request takes, so that empty arguments count too.
    pub fn footprint(&self) -> usize {
        self.footprint
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let (mut small, mut large) = (&self.small[..], self.large.iter());
        self.lengths.iter().map(move |&len| match len as usize {
            LARGE_ARGUMENT => large.next().map_or(&[][..], |buffer| buffer),
            len => small.split_off(..len).unwrap_or_default(),
        })
    }

    /// Lends the arguments in the form that commands take.
    pub fn with<R>(&self, use_them: impl FnOnce(Args<'_>) -> R) -> R {
        let words: Words<'_> = self.iter().collect();
        let mut large: SmallVec<[_; 4]> = self.large.iter().collect();
        large.sort_unstable_by_key(|buffer| buffer.as_ptr());
        use_them(Args {
            words: &words,
            large: &large,
        })
    }
}

impl<W: AsRef<[u8]>> FromIterator<W> for OwnedArgs {
    fn from_iter<I: IntoIterator<Item = W>>(words: I) -> Self {
        let mut owned = Self::default();
        words.into_iter().for_each(|word| owned.push(word.as_ref()));
        owned
    }
}
