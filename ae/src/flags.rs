//! The two bit sets of the API. They are not `bitflags` types, whose methods would tie our
//! public signatures to that crate's version.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

macro_rules! bit_set {
    ($(#[$doc:meta])* $name:ident { $($(#[$bit_doc:meta])* $bit:ident = $value:expr;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(u8);

        impl $name {
            $($(#[$bit_doc])* pub const $bit: Self = Self($value);)*

            /// The set with nothing in it.
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Whether nothing is in the set.
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Whether all of `other` is in the set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any of `other` is in the set.
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// The same as `self | other`, for constants.
            #[must_use]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl BitOr for $name {
            type Output = Self;
            fn bitor(self, other: Self) -> Self {
                self.union(other)
            }
        }

        impl BitAnd for $name {
            type Output = Self;
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }
        }

        impl BitOrAssign for $name {
            fn bitor_assign(&mut self, other: Self) {
                *self = *self | other;
            }
        }

        impl BitAndAssign for $name {
            fn bitand_assign(&mut self, other: Self) {
                *self = *self & other;
            }
        }

        impl SubAssign for $name {
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let names = [$((Self::$bit, stringify!($bit))),*]
                    .into_iter()
                    .filter_map(|(bit, name)| self.contains(bit).then_some(name));
                write!(f, "{}({})", stringify!($name), names.collect::<Vec<_>>().join(" | "))
            }
        }
    };
}

bit_set! {
    /// What to watch a file descriptor for, or what it is ready for. Combine with `|`.
    Interest {
        /// A read or an accept would not block. End of file and errors count.
        #[doc(alias = "AE_READABLE")]
        READABLE = 1;
        /// A write would not block, or a connect has finished. Errors count.
        #[doc(alias = "AE_WRITABLE")]
        WRITABLE = 2;
        /// Call the write callback before the read callback, instead of after it.
        ///
        /// A reply that the read callback queues then cannot leave in the same iteration, so the
        /// before-sleep hook gets to sync a log first. Set it before the iteration in question: an
        /// fd's order is settled when its first callback is called.
        #[doc(alias = "AE_BARRIER")]
        BARRIER = 4;
    }
}

impl Interest {
    pub(crate) const BOTH: Self = Self::READABLE.union(Self::WRITABLE);

    /// Whether the set has [`READABLE`](Self::READABLE).
    pub const fn is_readable(self) -> bool {
        self.contains(Self::READABLE)
    }

    /// Whether the set has [`WRITABLE`](Self::WRITABLE).
    pub const fn is_writable(self) -> bool {
        self.contains(Self::WRITABLE)
    }

    pub(crate) fn from_directions(readable: bool, writable: bool) -> Self {
        Self(u8::from(readable) | u8::from(writable) << 1)
    }
}

bit_set! {
    /// What one call of [`process_events`](crate::EventLoop::process_events) does. Combine with `|`.
    Flags {
        /// Call the callbacks of ready file descriptors.
        #[doc(alias = "AE_FILE_EVENTS")]
        FILE_EVENTS = 1;
        /// Wake for the earliest timer, and call the callbacks of due timers.
        #[doc(alias = "AE_TIME_EVENTS")]
        TIME_EVENTS = 2;
        /// Handle what is ready now, without sleeping.
        #[doc(alias = "AE_DONT_WAIT")]
        DONT_WAIT = 4;
        /// Call the before-sleep hook.
        #[doc(alias = "AE_CALL_BEFORE_SLEEP")]
        CALL_BEFORE_SLEEP = 8;
        /// Call the after-sleep hook.
        #[doc(alias = "AE_CALL_AFTER_SLEEP")]
        CALL_AFTER_SLEEP = 16;
    }
}

impl Flags {
    /// Both [`FILE_EVENTS`](Self::FILE_EVENTS) and [`TIME_EVENTS`](Self::TIME_EVENTS).
    #[doc(alias = "AE_ALL_EVENTS")]
    pub const ALL_EVENTS: Self = Self::FILE_EVENTS.union(Self::TIME_EVENTS);
}
