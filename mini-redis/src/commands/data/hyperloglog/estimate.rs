//! From the registers to a count, by the improved raw estimator of Otmar Ertl's "New cardinality
//! estimation algorithms for HyperLogLog sketches" (2017). The names are the paper's.

use std::f64::consts::LN_2;

use super::{HIGHEST_RANK, REGISTER_COUNT, Registers};

pub fn count(registers: &Registers) -> i64 {
    let (m, counts) = (REGISTER_COUNT as f64, histogram(registers));
    let highest = usize::from(HIGHEST_RANK);
    let mut z = m * tau(1.0 - counts[highest] / m);
    for count in counts[1..highest].iter().rev() {
        z = 0.5 * (z + count);
    }
    z += m * sigma(counts[0] / m);
    (0.5 / LN_2 * m * m / z).round() as i64
}

/// How many registers have each rank.
fn histogram(registers: &Registers) -> [f64; 64] {
    // Neighbours often have the same rank. With a table each, they do not wait for one another.
    let mut tables = [[0_u16; 64]; 8];
    for ranks in registers.as_chunks::<8>().0 {
        for (table, rank) in tables.iter_mut().zip(ranks) {
            table[usize::from(rank % 64)] += 1;
        }
    }
    std::array::from_fn(|rank| tables.iter().map(|table| f64::from(table[rank])).sum())
}

/// Corrects for the share `x` of registers that are still zero.
fn sigma(mut x: f64) -> f64 {
    if x == 1.0 {
        return f64::INFINITY;
    }
    let (mut weight, mut sum) = (1.0, x);
    loop {
        x *= x;
        let next = sum + x * weight;
        if next == sum {
            return sum;
        }
        (weight, sum) = (2.0 * weight, next);
    }
}

/// Corrects for the share `1 - x` of registers that have the highest rank.
fn tau(mut x: f64) -> f64 {
    if x == 0.0 || x == 1.0 {
        return 0.0;
    }
    let (mut weight, mut sum) = (0.5, 1.0 - x);
    loop {
        x = x.sqrt();
        let next = sum - (1.0 - x).powi(2) * weight;
        if next == sum {
            return sum / 3.0;
        }
        (weight, sum) = (0.5 * weight, next);
    }
}
