//! The bytes that a connection has yet to send: a head of up to 16 KiB, and a list of chunks behind it.

use std::collections::{VecDeque, vec_deque};
use std::io::{self, IoSlice};
use std::mem;
use std::sync::Arc;

use super::buffer_pool::{BUFFER_SIZE, BufferPool};
use super::socket::is_transient;

/// Chunks in one system call. POSIX promises only 16, but every system we run on takes 1,024.
const MOST_SLICES: usize = 64;

/// An `Arc<[u8]>` cannot become a trait object by itself, since what it points to has no size.
struct Shared<B: ?Sized>(Arc<B>);

impl<B: AsRef<[u8]> + ?Sized> AsRef<[u8]> for Shared<B> {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

#[derive(Default)]
pub(super) struct WriteBuffer {
    /// From the pool while it holds bytes. Most replies never need more.
    head: Vec<u8>,
    /// Boxed, since most connections have none. It is never an empty list.
    chunks: Option<Box<Chunks>>,
    /// How much is gone of the head, or of the first chunk once the head is empty.
    sent: usize,
    len: usize,
}

#[derive(Default)]
struct Chunks {
    list: VecDeque<Chunk>,
    /// The whole size of the shared chunks.
    shared_len: usize,
}

enum Chunk {
    Owned(Vec<u8>),
    Shared(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl Chunk {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Shared(bytes) => (**bytes).as_ref(),
        }
    }
}

impl WriteBuffer {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The head's length and capacity.
    pub fn head_size(&self) -> (usize, usize) {
        (self.head.len(), self.head.capacity())
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks().len()
    }

    pub fn shared_len(&self) -> usize {
        self.chunks
            .as_ref()
            .map_or(0, |chunks| chunks.shared_len.min(self.len))
    }

    pub fn push(&mut self, mut bytes: &[u8], pool: &mut BufferPool) {
        self.len += bytes.len();
        match self
            .chunks
            .as_mut()
            .and_then(|chunks| chunks.list.back_mut())
        {
            None => {
                self.grow_head(bytes.len(), pool);
                fill(&mut self.head, &mut bytes);
            }
            Some(Chunk::Owned(last)) => fill(last, &mut bytes),
            Some(Chunk::Shared(_)) => {}
        }
        if bytes.len() > BUFFER_SIZE {
            self.chunks
                .get_or_insert_default()
                .list
                .push_back(Chunk::Owned(bytes.to_vec()));
        } else if !bytes.is_empty() {
            let mut chunk = pool.take();
            chunk.extend_from_slice(bytes);
            self.chunks
                .get_or_insert_default()
                .list
                .push_back(Chunk::Owned(chunk));
        }
    }

    /// Makes room for `more` bytes, as far as the head may grow.
    fn grow_head(&mut self, more: usize, pool: &mut BufferPool) {
        let wanted = self.head.len() + more;
        if wanted > self.head.capacity() && self.head.capacity() < BUFFER_SIZE {
            let mut larger = pool.take_for(wanted);
            larger.extend_from_slice(&self.head);
            pool.give(mem::replace(&mut self.head, larger));
        }
    }

    pub fn push_owned(&mut self, bytes: Vec<u8>, pool: &mut BufferPool) {
        self.push_chunk(Chunk::Owned(bytes), pool);
    }

    pub fn push_shared<B>(&mut self, bytes: Arc<B>, pool: &mut BufferPool)
    where
        B: AsRef<[u8]> + ?Sized + Send + Sync + 'static,
    {
        let shared = Shared(bytes);
        match shared.as_ref() {
            // It would be copied anyway, and so needs no box.
            small if small.len() < BUFFER_SIZE => self.push(small, pool),
            _ => self.push_chunk(Chunk::Shared(Box::new(shared)), pool),
        }
    }

    fn push_chunk(&mut self, chunk: Chunk, pool: &mut BufferPool) {
        let bytes = chunk.bytes();
        // Copying a small chunk is cheaper than listing it, and keeps the list's memory in
        // proportion to `len`.
        if bytes.len() < BUFFER_SIZE {
            return self.push(bytes, pool);
        }
        self.len += bytes.len();
        if matches!(chunk, Chunk::Shared(_)) {
            self.chunks.get_or_insert_default().shared_len += bytes.len();
        }
        self.chunks.get_or_insert_default().list.push_back(chunk);
    }

    /// All the bytes, if they are all in the head.
    pub fn as_slice(&self) -> Option<&[u8]> {
        self.chunks.is_none().then(|| &self.head[self.sent..])
    }

    /// Sends at most `most` bytes, and stops when the socket is full. Returns how many it sent.
    pub fn send(
        &mut self,
        most: usize,
        pool: &mut BufferPool,
        mut write: impl FnMut(&mut [IoSlice<'_>]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let most = most.min(self.len);
        let mut total = 0;
        while total < most {
            let (offered, result) = self.send_once(most - total, &mut write);
            let sent = match result {
                Ok(sent) => sent,
                Err(error) if is_transient(&error) => 0,
                Err(error) => return Err(error),
            };
            self.advance(sent, pool);
            total += sent;
            if sent < offered {
                break;
            }
        }
        Ok(total)
    }

    fn send_once(
        &self,
        most: usize,
        write: impl FnOnce(&mut [IoSlice<'_>]) -> io::Result<usize>,
    ) -> (usize, io::Result<usize>) {
        if let Some(bytes) = self.as_slice() {
            return (most, write(&mut [IoSlice::new(&bytes[..most])]));
        }
        let head = Some(&self.head[..]).filter(|head| !head.is_empty());
        let parts = head.into_iter().chain(self.chunks().map(Chunk::bytes));
        let mut slices = [IoSlice::new(&[]); MOST_SLICES];
        let (mut count, mut offered, mut skip) = (0, 0, self.sent);
        for part in parts.take(MOST_SLICES) {
            let part = &part[mem::take(&mut skip)..];
            let part = &part[..part.len().min(most - offered)];
            slices[count] = IoSlice::new(part);
            count += 1;
            offered += part.len();
            if offered == most {
                break;
            }
        }
        (offered, write(&mut slices[..count]))
    }

    /// Drops the first `sent` bytes.
    pub fn advance(&mut self, sent: usize, pool: &mut BufferPool) {
        self.len -= sent;
        self.sent += sent;
        if self.sent < self.head.len() {
            return;
        }
        self.sent -= self.head.len();
        pool.give(mem::take(&mut self.head));
        let Some(chunks) = &mut self.chunks else {
            return;
        };
        while let Some(done) = chunks
            .list
            .pop_front_if(|chunk| chunk.bytes().len() <= self.sent)
        {
            self.sent -= done.bytes().len();
            match done {
                Chunk::Owned(buffer) => pool.give(buffer),
                Chunk::Shared(_) => chunks.shared_len -= done.bytes().len(),
            }
        }
        self.chunks.take_if(|chunks| chunks.list.is_empty());
    }

    fn chunks(&self) -> vec_deque::Iter<'_, Chunk> {
        self.chunks
            .as_ref()
            .map(|chunks| chunks.list.iter())
            .unwrap_or_default()
    }
}

/// Moves as much of `bytes` into `buffer` as fits without growing it.
fn fill(buffer: &mut Vec<u8>, bytes: &mut &[u8]) {
    let (fits, rest) = bytes.split_at(bytes.len().min(buffer.capacity() - buffer.len()));
    buffer.extend_from_slice(fits);
    *bytes = rest;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::buffer_pool::SMALL_SIZE;

    /// Sizes on both sides of the head's.
    fn size(rng: &mut fastrand::Rng) -> usize {
        match rng.u8(..4) {
            0 => rng.usize(BUFFER_SIZE - 2..BUFFER_SIZE + 3),
            1 => rng.usize(1..4 * BUFFER_SIZE),
            _ => rng.usize(1..200),
        }
    }

    fn held(buffer: &WriteBuffer) -> usize {
        let chunks = buffer.chunks().map(|chunk| match chunk {
            Chunk::Owned(bytes) => bytes.capacity(),
            Chunk::Shared(_) => chunk.bytes().len(),
        });
        buffer.head.capacity() + chunks.sum::<usize>()
    }

    #[test]
    fn any_pushes_and_short_writes_keep_the_bytes_in_order() {
        let mut noise = vec![0; 8 * BUFFER_SIZE];
        fastrand::Rng::with_seed(0).fill(&mut noise);
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (mut buffer, pool) = (WriteBuffer::default(), &mut BufferPool::default());
            let (mut pushed, mut wire) = (Vec::new(), Vec::new());
            // Some runs pile up more chunks than one call takes.
            let pushes_in_100 = [30, 60, 98][seed as usize % 3];
            for step in 0..=200 {
                if step < 200 && rng.u8(..100) < pushes_in_100 {
                    let bytes = &noise[rng.usize(..BUFFER_SIZE)..][..size(rng)];
                    pushed.extend_from_slice(bytes);
                    match rng.u8(..3) {
                        0 => buffer.push(bytes, pool),
                        1 => buffer.push_owned(bytes.to_vec(), pool),
                        _ => buffer.push_shared(Arc::new(bytes.to_vec()), pool),
                    }
                } else {
                    let (most, mut room) = match step {
                        200 => (usize::MAX, usize::MAX),
                        _ => (3 * size(rng), rng.usize(..3) * size(rng)),
                    };
                    let expected = most.min(room).min(buffer.len());
                    let sent = buffer.send(most, pool, |slices| {
                        let before = wire.len();
                        for slice in slices {
                            let taken = slice.len().min(room);
                            wire.extend_from_slice(&slice[..taken]);
                            room -= taken;
                        }
                        match wire.len() - before {
                            0 => Err(io::ErrorKind::WouldBlock.into()),
                            taken => Ok(taken),
                        }
                    });
                    assert_eq!(sent.unwrap(), expected, "seed {seed}");
                }
                assert_eq!(buffer.len(), pushed.len() - wire.len(), "seed {seed}");
                assert!(
                    held(&buffer) <= 2 * buffer.len() + 6 * BUFFER_SIZE,
                    "seed {seed}"
                );
            }
            assert!(wire == pushed, "seed {seed}");
            assert_eq!(
                (held(&buffer), buffer.chunks.is_some()),
                (0, false),
                "seed {seed}"
            );
        }
    }

    #[test]
    fn a_head_is_small_until_it_must_grow() {
        let (mut buffer, pool) = (WriteBuffer::default(), &mut BufferPool::default());
        buffer.push(&[1; SMALL_SIZE - 1], pool);
        buffer.push(&[1], pool);
        assert_eq!(held(&buffer), SMALL_SIZE);
        buffer.push(&[1; BUFFER_SIZE - SMALL_SIZE], pool);
        assert_eq!(held(&buffer), BUFFER_SIZE);
        assert_eq!(buffer.as_slice(), Some(&[1; BUFFER_SIZE][..]));
        assert_eq!(pool.spare_bytes(), SMALL_SIZE);
    }

    #[test]
    fn large_chunks_leave_uncopied_in_one_call_with_the_head() {
        let (mut buffer, pool) = (WriteBuffer::default(), &mut BufferPool::default());
        let (owned, shared) = (vec![1; BUFFER_SIZE], Arc::new(vec![2; BUFFER_SIZE]));
        let addresses = [owned.as_ptr(), shared.as_ptr()];
        buffer.push(b"head", pool);
        buffer.push_owned(owned, pool);
        buffer.push_shared(shared.clone(), pool);
        let sent = buffer.send(usize::MAX, pool, |slices| {
            assert_eq!([slices[1].as_ptr(), slices[2].as_ptr()], addresses);
            Ok(slices.iter().map(|slice| slice.len()).sum())
        });
        assert_eq!(sent.unwrap(), 4 + 2 * BUFFER_SIZE);
        assert_eq!(Arc::strong_count(&shared), 1);
    }
}
