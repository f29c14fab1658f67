//! A list of before-sleep or after-sleep hooks, in the order in which they run.

/// Names an added hook of one loop. It is never reused, so it is safe to keep after the hook has
/// been removed. On another loop, an id may name another hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HookId(u64);

impl HookId {
    /// The id for `set_before_sleep` and `set_after_sleep`. It is the lowest, so their hook runs
    /// before those from `add_before_sleep` and `add_after_sleep`.
    pub(crate) const PRIMARY: Self = Self(0);

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Sorted by id. A hook is `None` while it runs.
pub(crate) struct HookList<H>(Vec<(HookId, Option<H>)>);

impl<H> HookList<H> {
    pub const EMPTY: Self = Self(Vec::new());

    /// Replaces any hook that has this id, even one that is running.
    pub fn insert(&mut self, id: HookId, hook: H) {
        match self.position(id) {
            Ok(index) => self.0[index].1 = Some(hook),
            Err(index) => self.0.insert(index, (id, Some(hook))),
        }
    }

    pub fn remove(&mut self, id: HookId) -> bool {
        self.position(id).map(|index| self.0.remove(index)).is_ok()
    }

    /// Takes out the first hook from `first` to `last` that is not running.
    pub fn take_next(&mut self, first: HookId, last: HookId) -> Option<(HookId, H)> {
        let (Ok(start) | Err(start)) = self.position(first);
        self.0[start..]
            .iter_mut()
            .take_while(|(id, _)| *id <= last)
            .find_map(|(id, hook)| Some((*id, hook.take()?)))
    }

    /// Puts a hook back after its call, or drops it if it was removed or replaced while it ran.
    pub fn put_back(&mut self, id: HookId, hook: H) {
        if let Ok(index) = self.position(id) {
            self.0[index].1.get_or_insert(hook);
        }
    }

    fn position(&self, id: HookId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |(id, _)| *id)
    }
}
