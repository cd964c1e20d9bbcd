//! Timing two revisions against each other.
//!
//! A shared machine drifts by more from minute to minute than most regressions are worth. So
//! each case is timed in pairs of neighbouring runs, and only the ratios within pairs count.

use anyhow::{Result, ensure};

use super::{Suite, results};

const PAIRS: usize = 9;

/// A regression is slower than this in the median, and slower by half as much in all pairs but
/// one. Equal code is slower in eight pairs of nine once in fifty times, before that margin.
const THRESHOLD: f64 = 0.06;

/// Fails if any case is slower in the checkout than at `revision`.
pub fn check(revision: &str, filter: &str, thread_counts: &[u16]) -> Result<()> {
    let (old, new) = (Suite::of_revision(revision)?, Suite::of_checkout()?);
    let mut regressions = Vec::new();
    for &threads in thread_counts {
        for (name, _) in results(&new.run_some(filter, threads, 1)?) {
            let time = |suite: &Suite| -> Result<Option<f64>> {
                let report = suite.run(name, threads, 1)?;
                Ok(results(&report)
                    .find(|&(other, _)| other == name)
                    .and_then(|(_, result)| result["ms"].as_f64()))
            };
            let mut ratios = Vec::new();
            // Two pairs without a slowdown already rule a regression out.
            while ratios.len() < PAIRS && (ratios.len() < 3 || could_regress(&ratios)) {
                let (before, after) = if ratios.len().is_multiple_of(2) {
                    (time(&old)?, time(&new)?)
                } else {
                    let after = time(&new)?;
                    (time(&old)?, after)
                };
                let Some((before, after)) = before.zip(after) else { break };
                ratios.push(after / before);
            }
            let label = format!("{name}, threads: {threads}");
            println!("{label:42}{}", change(&ratios));
            if is_regression(&ratios) {
                regressions.push(label);
            }
        }
    }
    ensure!(regressions.is_empty(), "slower than {revision}: {}", regressions.join("; "));
    println!("Nothing is slower than {revision} beyond the noise.");
    Ok(())
}

fn median(ratios: &[f64]) -> Option<f64> {
    let mut sorted = ratios.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied()
}

fn could_regress(ratios: &[f64]) -> bool {
    ratios.iter().filter(|&&ratio| ratio < 1.0 + THRESHOLD / 2.0).count() <= 1
}

fn is_regression(ratios: &[f64]) -> bool {
    ratios.len() == PAIRS && could_regress(ratios) && median(ratios) > Some(1.0 + THRESHOLD)
}

/// The median change, with a word on one that is large but that the pairs do not bear out.
fn change(ratios: &[f64]) -> String {
    let Some(ratio) = median(ratios) else { return "   new".into() };
    let is_noise = ratio > 1.0 + THRESHOLD && !is_regression(ratios);
    let note = if is_noise { " (noise: the pairs disagree)" } else { "" };
    format!("{:+6.1}% time{note}", 100.0 * (ratio - 1.0))
}

#[cfg(test)]
mod tests {
    use super::{change, is_regression};

    #[test]
    fn a_large_change_that_is_no_regression_is_called_noise() {
        assert_eq!(change(&[2.0, 0.9, 2.0, 1.0]), "+100.0% time (noise: the pairs disagree)");
        assert_eq!(change(&[1.5; 9]), " +50.0% time");
        assert_eq!(change(&[1.01; 3]), "  +1.0% time");
    }

    #[test]
    fn only_a_steady_slowdown_is_a_regression() {
        assert!(is_regression(&[1.1, 1.12, 1.08, 0.7, 1.1, 1.09, 1.3, 1.1, 1.07]));
        assert!(!is_regression(&[1.3, 0.8, 1.25, 0.9, 1.2, 1.3, 0.75, 1.1, 1.2]), "noise");
        assert!(!is_regression(&[1.04; 9]), "too small");
        assert!(!is_regression(&[]), "a new case");
    }
}
