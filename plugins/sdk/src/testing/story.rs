//! Random histories for job plugins, with the author's invariants checked at every write.
//!
//! ```text
//! begin ──▶ storm: users, other controllers, time, lag, refusals, crashes ──▶ calm: all catch up ──▶ check_end
//! ```

use std::ops::Range;

use phasegate_contract::{Duration, Operation, Timestamp};

use super::host::{Fate, Host, Served};
use super::{Change, Dice, Scene};
use crate::{Phases, Value};

/// Plays these seeds in place of a test's own, as in `7..8` or `0..100000`.
const SEEDS_VARIABLE: &str = "PHASEGATE_SEEDS";
/// A storm is made of spells, in each of which some actors are quick and others stand still.
const MAX_SPELLS: usize = 16;
const STEPS_PER_SPELL: usize = 40;
/// More steps than any job needs to come to rest while no time passes.
const MAX_STEPS_AT_ONCE: usize = 20_000;

/// The users and other controllers around a job plugin, and what must hold whatever they do.
pub trait Story {
    /// How much time may pass after the storm. Make it longer than the deadlines of your jobs.
    const CALM: Duration = Duration::from_secs(3600);

    /// Serves the plugins, and makes the first objects.
    fn begin(world: &mut World) -> Self;

    /// One thing that a user or an accident does: a command, an edit, a deletion.
    fn disturb(&mut self, world: &mut World);

    /// One step of another controller or of a node. `false` if none has anything to do.
    fn react(&mut self, _world: &mut World) -> bool {
        false
    }

    /// The HTTP status code with which a quota, a budget or a webhook refuses this effect.
    fn refuse(&self, _scene: &Scene, _operation: &Operation) -> Option<u16> {
        None
    }

    /// Asserts the invariants. It gets every change in order, with the scene as that step left it.
    fn check(&mut self, scene: &Scene, change: &Change);

    /// Asserts what must hold once all is at rest.
    fn check_end(&mut self, scene: &Scene);
}

/// What a story acts on.
pub struct World {
    /// The objects as they are stored. Plugins see them through a cache that lags.
    pub scene: Scene,
    pub dice: Dice,
    host: Host,
    seed: u64,
    history: Vec<(Timestamp, &'static str, Option<Change>)>,
}

/// Plays the story once for each seed.
///
/// # Panics
/// If a check fails, a handler fails, a phase changes as the manifest does not allow, or a job never comes to rest.
/// The seed and its history are printed.
pub fn explore<S: Story>(seeds: Range<u64>) {
    let chosen = std::env::var(SEEDS_VARIABLE).ok().map(|text| {
        let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
        range.unwrap_or_else(|| panic!("{SEEDS_VARIABLE} is {text:?}; write a range such as 7..8"))
    });
    let seeds = chosen.unwrap_or(seeds);
    assert!(!seeds.is_empty(), "the range {seeds:?} holds no seed");
    for seed in seeds {
        let scene = Scene { journal: Some(Vec::new()), ..Scene::default() };
        let mut world = World { scene, dice: Dice::new(seed), host: Host::default(), seed, history: Vec::new() };
        let mut story = S::begin(&mut world);
        world.publish(&mut story, Actor::User);
        world.host.restart(&world.scene);
        world.storm(&mut story);
        world.calm(&mut story);
        story.check_end(&world.scene);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Actor {
    User,
    Others,
    Plugin,
    Watch,
    Clock,
    Crash,
}

impl Actor {
    fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Others => "others",
            Self::Plugin => "plugin",
            Self::Watch => "watch",
            Self::Clock => "clock",
            Self::Crash => "the host crashes",
        }
    }
}

impl World {
    /// Has the host run every object of the plugin's kind.
    pub fn serve<P: Phases>(&mut self, settings: Value) {
        let kind = P::manifest().job.expect("a job plugin's manifest names its kind");
        self.host.plugins.push(Served { kind, settings, decide: Scene::decide::<P> });
    }

    fn storm(&mut self, story: &mut impl Story) {
        for _ in 0..=self.dice.below(MAX_SPELLS) {
            let weights = [
                (Actor::User, self.dice.one_of([0, 1, 4])),
                (Actor::Others, self.dice.one_of([0, 10, 40])),
                (Actor::Plugin, self.dice.one_of([0, 20, 60, 60])),
                (Actor::Watch, self.dice.one_of([2, 20, 60])),
                (Actor::Clock, self.dice.one_of([0, 0, 2])),
                (Actor::Crash, self.dice.one_of([0, 0, 2])),
            ];
            let (fault_percent, stall_percent) = (self.dice.one_of([0, 0, 15]), self.dice.one_of([0, 60]));
            self.host.stall(&mut self.dice, stall_percent);
            for _ in 0..STEPS_PER_SPELL {
                let lots = weights.iter().flat_map(|(actor, weight)| std::iter::repeat_n(*actor, *weight));
                let actor = self.dice.pick(lots).unwrap_or(Actor::Watch);
                self.act(story, actor, fault_percent);
            }
        }
    }

    /// Time passes only at rest, and only to a time that a plugin asked for. So a forgotten `wake_at` shows.
    fn calm<S: Story>(&mut self, story: &mut S) {
        let (end, mut steps) = (S::CALM.after(self.scene.now), 0);
        self.host.stall(&mut self.dice, 0);
        loop {
            let mut actors = [Actor::Others, Actor::Plugin, Actor::Watch];
            actors.rotate_left(self.dice.below(3));
            if actors.into_iter().any(|actor| self.act(story, actor, 0)) {
                steps += 1;
                assert!(steps < MAX_STEPS_AT_ONCE, "the world is still changing after {steps} steps");
            } else if let Some(time) = self.host.next_wake().filter(|time| *time <= end) {
                (self.scene.now, steps) = (time, 0);
            } else {
                return;
            }
        }
    }

    /// `false` if the actor had nothing to do.
    fn act(&mut self, story: &mut impl Story, actor: Actor, fault_percent: usize) -> bool {
        let mut has_acted = true;
        match actor {
            Actor::User => story.disturb(self),
            Actor::Others => has_acted = story.react(self),
            Actor::Watch => has_acted = self.host.deliver(&mut self.dice),
            Actor::Clock => self.scene.advance_seconds(self.dice.one_of([1, 1, 5, 20])),
            Actor::Crash => {
                self.host.restart(&self.scene);
                self.history.push((self.scene.now, actor.name(), None));
            }
            Actor::Plugin => {
                let fault = self.dice.chance(fault_percent).then(|| self.dice.one_of([Some(403), Some(500), None]));
                let fate = |scene: &Scene, operation: &Operation| match (story.refuse(scene, operation), fault) {
                    (Some(code), _) | (None, Some(Some(code))) => Fate::Refused(code),
                    (None, Some(None)) => Fate::AnswerLost,
                    (None, None) => Fate::Served,
                };
                has_acted = self.host.step(&mut self.scene, &mut self.dice, fate);
            }
        }
        self.publish(story, actor);
        has_acted
    }

    fn publish(&mut self, story: &mut impl Story, actor: Actor) {
        for mut change in self.scene.journal.replace(Vec::new()).unwrap_or_default() {
            change.by_plugin = actor == Actor::Plugin;
            self.host.announce(&change);
            self.history.push((self.scene.now, actor.name(), Some(change.clone())));
            for Served { kind, .. } in &self.host.plugins {
                let (from, to) = (kind.phase_of(&change.before), kind.phase_of(&change.after));
                let is_allowed = !change.by_plugin || change.after["kind"] != kind.kind || kind.allows(from, to);
                assert!(is_allowed, "the manifest of {} has no transition from {from:?} to {to:?}", kind.kind);
            }
            story.check(&self.scene, &change);
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let start = Scene::default().now;
            for (time, actor, change) in &self.history {
                let change = change.as_ref().map(Change::to_string).unwrap_or_default();
                eprintln!("{:>5} s {actor:6} {change}", time.duration_since(start).as_secs());
            }
            eprintln!("To play this history alone, set {SEEDS_VARIABLE}={}..{}", self.seed, self.seed + 1);
        }
    }
}
