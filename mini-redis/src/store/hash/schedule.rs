//! Where in a large hash the next field expires.
//!
//! An index of every deadline would cost as much as the fields do. So the table is divided into
//! *regions* of about twenty fields, and only a region's earliest deadline is kept, which costs
//! under two bytes a field. When that time comes, the whole region is searched. A deadline that is
//! removed or put off changes nothing here: its region is just searched once in vain.

const MOST_FIELDS_PER_REGION: usize = 32;
const NEVER: i64 = i64::MAX;
const ROOT: usize = 1;

pub struct Schedule {
    /// A binary tree, in which node `n` has the earlier time of nodes `2n` and `2n + 1`. Its second
    /// half is the regions. Each level above it is the same for half as many regions.
    tree: Vec<i64>,
    /// How many fields have a deadline.
    pub deadlines: usize,
}

impl Schedule {
    pub fn new(fields: usize) -> Self {
        let regions = fields.div_ceil(MOST_FIELDS_PER_REGION).next_power_of_two();
        Self {
            tree: vec![NEVER; 2 * regions],
            deadlines: 0,
        }
    }

    pub fn regions(&self) -> usize {
        self.tree.len() / 2
    }

    #[inline]
    pub fn earliest(&self) -> i64 {
        self.tree[ROOT]
    }

    /// A region in which a field may have expired before `now`, chosen at random. Taking them in
    /// order would leave the other fields at one end of the table, in long chains once it shrinks.
    pub fn due_region(&self, now: i64) -> usize {
        let mut node = ROOT;
        while node < self.regions() {
            let child = 2 * node + usize::from(fastrand::bool());
            node = if self.tree[child] < now {
                child
            } else {
                child ^ 1
            };
        }
        node - self.regions()
    }

    /// A field in the region has been given this deadline.
    pub fn add(&mut self, region: usize, at: i64) {
        let mut node = self.regions() + region;
        while node >= ROOT && at < self.tree[node] {
            self.tree[node] = at;
            node /= 2;
        }
    }

    /// The region has been searched, and this is the earliest deadline that is left in it.
    pub fn reset(&mut self, region: usize, earliest: Option<i64>) {
        let mut node = self.regions() + region;
        self.tree[node] = earliest.unwrap_or(NEVER);
        while node > ROOT {
            node /= 2;
            self.tree[node] = self.tree[2 * node].min(self.tree[2 * node + 1]);
        }
    }

    /// Splits or joins the regions as the hash grows and shrinks.
    pub fn fit(&mut self, fields: usize) {
        let regions = self.regions();
        if fields > regions * MOST_FIELDS_PER_REGION {
            self.tree.reserve_exact(2 * regions);
            for node in regions..2 * regions {
                self.tree.extend([self.tree[node]; 2]);
            }
        } else if regions > 1 && fields < regions * MOST_FIELDS_PER_REGION / 4 {
            self.tree.truncate(regions);
            self.tree.shrink_to_fit();
        }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.tree)
    }
}
