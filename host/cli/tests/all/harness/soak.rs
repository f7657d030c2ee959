//! The dice and the length of a soak: rounds of random actions against the real controller manager.

use std::time::Duration;

use fastrand::Rng;

pub struct Soak {
    pub dice: Rng,
    pub rounds: u64,
}

impl Soak {
    /// `stream` tells apart the soaks that run side by side.
    pub fn new(stream: u64) -> Self {
        let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
        let dice = Rng::with_seed(number("PHASEGATE_SOAK_SEED", 1) * 1000 + stream);
        Self { dice, rounds: number("PHASEGATE_SOAK_ROUNDS", 6) }
    }

    /// The gap between two actions, which decides what the second runs into.
    pub async fn dawdle(&mut self) {
        let longest = self.dice.choice([1, 100, 1000]).unwrap();
        tokio::time::sleep(Duration::from_millis(self.dice.u64(..longest))).await;
    }
}
