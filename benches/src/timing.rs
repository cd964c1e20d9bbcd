//! Timing a closure.

use std::time::{Duration, Instant};

/// The middle value, or the mean of the two in the middle.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The median milliseconds of a warm call, over at least three samples and about `budget`.
pub fn time_ms(budget: Duration, mut work: impl FnMut()) -> f64 {
    let mut sample = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| work());
        start.elapsed().as_secs_f64() * 1e3 / f64::from(calls)
    };
    // Calls far shorter than a tenth of a millisecond are timed in batches.
    let calls = (0.1 / sample(1).min(sample(1))).clamp(1.0, 1000.0) as u32;
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 3 || start.elapsed() < budget {
        samples.push(sample(calls));
    }
    median(samples)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_median_of_an_even_count_lies_between() {
        assert_eq!(super::median(vec![9.0, 1.0, 2.0]), 2.0);
        assert_eq!(super::median(vec![9.0, 1.0, 2.0, 3.0]), 2.5);
    }
}
