//! Putting items in order, and keeping those that LIMIT asks for.

use std::cmp::Ordering;

use super::pattern::{Lookups, Pattern};
use crate::commands::{Error, Outcome};
use crate::resp::number::parse_float;

#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub count: usize,
}

impl Window {
    /// A negative count is all.
    pub fn new(offset: i64, count: i64) -> Self {
        Self {
            offset: offset.try_into().unwrap_or(0),
            count: count.try_into().unwrap_or(usize::MAX),
        }
    }

    /// Sorts no more of them than are kept.
    fn select<T>(self, mut items: Vec<T>, compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
        let end = self.offset.saturating_add(self.count);
        if end < items.len() {
            items.select_nth_unstable_by(end, &compare);
            items.truncate(end);
        }
        items.sort_unstable_by(compare);
        items.drain(..self.offset.min(items.len()));
        items
    }
}

impl Default for Window {
    fn default() -> Self {
        Self::new(0, -1)
    }
}

#[derive(Default)]
pub struct Order<'a> {
    /// What an item is compared by.
    pub weight: Pattern<'a>,
    /// ALPHA: weights are compared as bytes, and not as numbers.
    pub is_by_bytes: bool,
    pub is_descending: bool,
    /// BY had no `*`, so the items stay in their collection's order.
    pub is_kept: bool,
}

impl Order<'_> {
    pub fn by_bytes(is_descending: bool) -> Self {
        Self {
            is_by_bytes: true,
            is_descending,
            ..Self::default()
        }
    }

    /// Items whose order is kept must be cut to the window already.
    pub fn apply<'i>(
        &self,
        items: Vec<&'i [u8]>,
        window: Window,
        lookups: &mut Lookups<'_, '_>,
    ) -> Outcome<Vec<&'i [u8]>> {
        match self.weight {
            _ if self.is_kept => Ok(items),
            _ if !self.is_by_bytes => self.by_numbers(items, window, lookups),
            Pattern::Item => Ok(window.select(items, |a, b| self.direct(a.cmp(b)))),
            _ => self.by_other_bytes(items, window, lookups),
        }
    }

    fn direct(&self, ordering: Ordering) -> Ordering {
        if self.is_descending {
            ordering.reverse()
        } else {
            ordering
        }
    }

    /// A missing weight is 0, and the items' own bytes break a tie.
    fn by_numbers<'i>(
        &self,
        items: Vec<&'i [u8]>,
        window: Window,
        lookups: &mut Lookups<'_, '_>,
    ) -> Outcome<Vec<&'i [u8]>> {
        let (mut weighed, mut are_numbers) = (Vec::with_capacity(items.len()), true);
        for item in items {
            let weight = lookups.fetch(&self.weight, item)?;
            let weight = weight.map_or(Some(0.0), |text| parse_float(&text));
            are_numbers &= weight.is_some();
            weighed.extend(weight.map(|weight| (weight, item)));
        }
        if !are_numbers {
            return Err(Error::new(
                "ERR One or more scores can't be converted into double",
            ));
        }
        let sorted = window.select(weighed, |a, b| {
            self.direct(a.partial_cmp(b).expect("no weight is NaN"))
        });
        Ok(sorted.into_iter().map(|(_, item)| item).collect())
    }

    /// A missing weight is the least, and items that tie stay in their order.
    fn by_other_bytes<'i>(
        &self,
        items: Vec<&'i [u8]>,
        window: Window,
        lookups: &mut Lookups<'_, '_>,
    ) -> Outcome<Vec<&'i [u8]>> {
        let mut weighed = Vec::with_capacity(items.len());
        for (place, item) in items.iter().enumerate() {
            let weight = lookups.fetch(&self.weight, item)?;
            weighed.push((weight.map(|bytes| Box::<[u8]>::from(&*bytes)), place));
        }
        let sorted = window.select(weighed, |a, b| {
            self.direct(a.0.cmp(&b.0)).then(a.1.cmp(&b.1))
        });
        Ok(sorted.into_iter().map(|(_, place)| items[place]).collect())
    }
}
