//! The times of day that a maintenance window accepts.

use phasegate_contract::{Policy, Window};

fn can_start_at(start: &str) -> bool {
    let mut policy = Policy::default();
    policy.windows.push(Window::new(start, "12:15"));
    phasegate_rollout::validate(&policy).is_ok()
}

#[test]
fn a_window_starts_only_at_a_time_of_day() {
    for hour in 0..30 {
        for minute in [0, 1, 59, 60, 69] {
            let start = format!("{hour:02}:{minute:02}");
            assert_eq!(can_start_at(&start), hour < 24 && minute < 60, "{start}");
        }
    }
    for start in ["", "9", "0900", "09:", ":30", "é9:00", "09:00:00"] {
        assert!(!can_start_at(start), "{start}");
    }
}
