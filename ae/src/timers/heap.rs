//! A min-heap of deadlines that knows where each timer is, so that a cancelled timer leaves at
//! once and no tombstone stays behind.

use super::TimerId;

/// Four children share two cache lines and halve the depth of a binary heap.
const CHILDREN: usize = 4;

/// Ordered by time, then by the timers' creation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Deadline {
    pub at: u64,
    pub id: TimerId,
}

#[derive(Default)]
pub(super) struct DeadlineHeap {
    nodes: Vec<Deadline>,
    /// Each timer's index in `nodes`, by its slot. It is stale once the timer has left.
    positions: Vec<u32>,
}

impl DeadlineHeap {
    #[inline]
    pub fn first(&self) -> Option<Deadline> {
        self.nodes.first().copied()
    }

    pub fn insert(&mut self, node: Deadline) {
        let slot = node.id.slot as usize;
        if slot >= self.positions.len() {
            self.positions.resize(slot + 1, 0);
        }
        self.nodes.push(node);
        self.sift(self.nodes.len() - 1, node);
    }

    pub fn position(&self, id: TimerId) -> Option<usize> {
        let position = *self.positions.get(id.slot as usize)? as usize;
        (self.nodes.get(position)?.id == id).then_some(position)
    }

    pub fn remove(&mut self, id: TimerId) {
        if let Some(hole) = self.position(id)
            && let Some(last) = self.nodes.pop().filter(|last| last.id != id)
        {
            self.sift(hole, last);
        }
    }

    /// Puts `node` into the heap, starting at the free index `hole`. It sifts up past later parents,
    /// or else down past earlier children.
    fn sift(&mut self, mut hole: usize, node: Deadline) {
        let start = hole;
        while hole > 0 && node < self.nodes[(hole - 1) / CHILDREN] {
            let parent = (hole - 1) / CHILDREN;
            self.place(hole, self.nodes[parent]);
            hole = parent;
        }
        if hole == start {
            while let Some(child) = self.least_child(hole).filter(|&at| self.nodes[at] < node) {
                self.place(hole, self.nodes[child]);
                hole = child;
            }
        }
        self.place(hole, node);
    }

    fn least_child(&self, parent: usize) -> Option<usize> {
        let first = parent * CHILDREN + 1;
        (first..self.nodes.len().min(first + CHILDREN)).min_by_key(|&child| self.nodes[child])
    }

    fn place(&mut self, index: usize, node: Deadline) {
        self.nodes[index] = node;
        self.positions[node.id.slot as usize] = index as u32;
    }
}
