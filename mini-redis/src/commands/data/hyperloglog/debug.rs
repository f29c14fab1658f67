//! PFDEBUG and PFSELFTEST.

use super::sketch::{Encoding, Sketch};
use super::{REGISTER_COUNT, estimate, locate, sketch_of, sparse};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Event, Kind, string};

pub fn pfdebug(ctx: &mut Context<'_>) -> Outcome {
    let (key, subcommand) = (ctx.key(2), parse::keyword(ctx.args[1]));
    let entry = ctx.db.write(key, Kind::String)?;
    let entry = entry.ok_or(Error::new("ERR The specified key does not exist"))?;
    let mut sketch = sketch_of(entry)?;
    let was_sparse = sketch.encoding() == Encoding::Sparse;
    match &*subcommand {
        b"ENCODING" => ctx
            .reply
            .simple(if was_sparse { "sparse" } else { "dense" }),
        b"DECODE" if was_sparse => ctx.reply.bulk(describe_runs(&sketch)?),
        b"DECODE" => return Err(Error::new("ERR HLL encoding is not sparse")),
        b"TODENSE" => {
            sketch.make_dense()?;
            ctx.reply.integer(was_sparse.into());
        }
        b"GETREG" => {
            sketch.make_dense()?;
            ctx.reply.array(REGISTER_COUNT);
            for &rank in sketch.registers()?.iter() {
                ctx.reply.integer(rank.into());
            }
        }
        _ => {
            return Err(Error::quoting(
                "ERR Unknown PFDEBUG subcommand '",
                ctx.args[1],
                "'",
            ));
        }
    }
    if was_sparse && sketch.encoding() == Encoding::Dense {
        let bytes = sketch.into_bytes().into_owned();
        string::replace(entry, &bytes);
        ctx.db.changed(key, Event::WITHOUT_NOTIFICATION);
    }
    Ok(())
}

/// It shows a corrupt string too, if that is no longer than a valid one can be.
fn describe_runs(sketch: &Sketch<'_>) -> Outcome<String> {
    let mut body = sketch.short_body()?.to_vec();
    // A last run that is cut short is read as if a zero followed.
    if sparse::runs(&body).map(|run| run.size).sum::<usize>() < body.len() {
        body.push(0);
    }
    let words = sparse::runs(&body).map(|run| match (run.rank, run.size) {
        (0, 1) => format!("z:{}", run.len),
        (0, _) => format!("Z:{}", run.len),
        (rank, _) => format!("v:{rank},{}", run.len),
    });
    Ok(words.collect::<Vec<_>>().join(" "))
}

/// Counts the same elements in each encoding and in plain registers.
pub fn pfselftest(ctx: &mut Context<'_>) -> Outcome {
    /// Six times the standard error.
    const TOLERANCE: f64 = 0.05;
    let (mut growing, mut dense) = (Sketch::empty(), Sketch::empty());
    dense.make_dense()?;
    let mut plain = Box::new([0; REGISTER_COUNT]);
    for added in 1..=1_u32 << 17 {
        let (index, rank) = locate(&added.to_le_bytes());
        plain[index] = rank.max(plain[index]);
        growing.raise(index, rank, ctx.config.hll_sparse_max_bytes)?;
        dense.raise(index, rank, 0)?;
        if !added.is_power_of_two() {
            continue;
        }
        if growing.registers()? != plain || dense.registers()? != plain {
            return Err(format!("TESTFAILED the encodings disagree after {added} elements").into());
        }
        let count = estimate::count(&plain);
        if (count as f64 / f64::from(added) - 1.0).abs() > TOLERANCE {
            return Err(format!("TESTFAILED {added} elements were counted as {count}").into());
        }
    }
    ctx.reply.ok();
    Ok(())
}
