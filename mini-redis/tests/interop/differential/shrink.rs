//! Making a failing run short enough to read.

const MOST_TRIES: usize = 400;

pub struct Difference {
    /// The index of the step at which it showed.
    pub step: usize,
    /// What differs, such as the name of a command.
    pub subject: String,
    pub report: String,
}

/// Drops ever smaller runs of steps, as long as the servers still differ.
pub fn shrink<Step: Clone>(
    mut steps: Vec<Step>,
    mut difference: Difference,
    mut replay: impl FnMut(&[Step]) -> Result<(), Difference>,
) -> (Vec<Step>, Difference) {
    steps.truncate(difference.step + 1);
    let (mut run, mut start) = (steps.len().div_ceil(2), 0);
    for _ in 0..MOST_TRIES {
        if start >= steps.len() {
            if run == 1 {
                break;
            }
            (run, start) = (run.div_ceil(2), 0);
        }
        let mut fewer = steps.clone();
        fewer.drain(start..steps.len().min(start + run));
        match replay(&fewer) {
            Ok(()) => start += run,
            Err(found) => {
                fewer.truncate(found.step + 1);
                (steps, difference) = (fewer, found);
            }
        }
    }
    (steps, difference)
}
