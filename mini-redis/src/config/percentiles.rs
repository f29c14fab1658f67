//! The value of `latency-tracking-info-percentiles`.

use super::value::Syntax;

const MOST: usize = 100;

pub(super) struct Percentiles;

impl Syntax<Vec<f64>> for Percentiles {
    fn parse(&self, text: &str) -> Result<Vec<f64>, String> {
        if text.split_ascii_whitespace().count() > MOST {
            return Err(format!("there can be at most {MOST} percentiles"));
        }
        let parse = |word: &str| match word.parse() {
            Ok(percent @ 0.0..=100.0) => Ok(percent),
            Ok(_) => Err(
                "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]"
                    .into(),
            ),
            Err(_) => Err("Invalid latency-tracking-info-percentiles parameters".into()),
        };
        text.split_ascii_whitespace().map(parse).collect()
    }

    fn format(&self, value: &Vec<f64>) -> String {
        Vec::from_iter(value.iter().map(f64::to_string)).join(" ")
    }

    fn lines(&self, value: &Vec<f64>) -> Vec<Vec<String>> {
        vec![self.format(value).split(' ').map(String::from).collect()]
    }
}
