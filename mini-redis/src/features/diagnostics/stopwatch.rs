//! Timing every command, at the price of one read of the processor's cycle counter. The system
//! clock would cost a third of a GET.

#[derive(Default)]
pub struct Stopwatch {
    clock: quanta::Clock,
    /// The end of one command is the start of the next.
    last_lap: u64,
    last_tick: u64,
}

#[derive(Clone, Copy)]
pub struct Lap(u64);

impl Stopwatch {
    /// Call it before a command that does not directly follow another.
    #[inline]
    pub fn restart(&mut self) {
        self.last_lap = self.clock.raw();
    }

    /// True at most once in `nanos`, going by the last lap.
    #[inline]
    pub fn ticks(&mut self, nanos: u64) -> bool {
        let is_due = self.clock.delta_as_nanos(self.last_tick, self.last_lap) >= nanos;
        if is_due {
            self.last_tick = self.last_lap;
        }
        is_due
    }

    #[inline]
    pub fn last_lap(&self) -> Lap {
        Lap(self.last_lap)
    }

    /// Ends a lap, and returns the nanoseconds since `start`.
    #[inline]
    pub fn lap(&mut self, start: Lap) -> u64 {
        self.restart();
        self.clock.delta_as_nanos(start.0, self.last_lap)
    }
}
