//! Turns what some rules come to into one verdict.

use cel::IdedExpr;
use phasegate_sdk::{Context, Hold, Level, Object, Result, Timestamp, Verdict};

use crate::evaluator::Evaluator;
use crate::expression;
use crate::settings::{Mode, Otherwise, Rule, Settings};

/// A hold that rests on the time ends at the next whole minute, so that a rule about hours opens on the dot.
const RECHECK_SECONDS: i64 = 60;

/// What a verdict is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject<'a> {
    /// The job as a whole.
    Job,
    /// The job at its gate, where it can only wait. A closed gate would keep a rejected job from failing, so a false
    /// rule that rejects or skips does not count here.
    Gate,
    /// A node, as JSON.
    Node(&'a str),
}

pub struct RuleSet<'a>(Vec<Parsed<'a>>);

struct Parsed<'a> {
    rule: &'a Rule,
    tree: IdedExpr,
    uses_now: bool,
    /// For a rule in audit mode: the first thing that it would have done, and how many more there were.
    audit: Option<(String, usize)>,
}

impl<'a> RuleSet<'a> {
    pub fn new(cx: &'a Context<Settings>, is_chosen: fn(&Rule) -> bool) -> Result<Self> {
        let parse = |rule| {
            let tree = expression::parse(rule)?;
            let uses_now = tree.references().has_variable("now");
            Ok(Parsed { rule, tree, uses_now, audit: None })
        };
        cx.settings().rules().iter().filter(|rule| is_chosen(rule)).map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first rule that rejects or skips decides. Otherwise the first that defers or cannot be evaluated does.
    pub fn verdict(&mut self, evaluator: &mut Evaluator, subject: Subject) -> Verdict {
        if let Subject::Node(json) = subject {
            evaluator.set_node(json);
        }
        let mut first_hold: Option<Hold> = None;
        for parsed in &mut self.0 {
            match parsed.verdict(evaluator) {
                Verdict::Accept => {}
                Verdict::Reject(_) | Verdict::Skip(_) if subject == Subject::Gate => {}
                verdict if parsed.rule.mode == Mode::Audit => parsed.note(&verdict, subject),
                Verdict::Defer(hold) => {
                    let first = first_hold.get_or_insert_with(|| hold.clone());
                    first.until = first.until.or(hold.until);
                }
                exclusion => return exclusion,
            }
        }
        first_hold.map_or(Verdict::Accept, Verdict::Defer)
    }

    /// One line for each rule, since a line for each node would soon pass the limit on a call's log.
    pub fn log_audits(&self, cx: &Context<Settings>) {
        for (first, others) in self.0.iter().filter_map(|parsed| parsed.audit.as_ref()) {
            let others = if *others > 0 { format!(" (and objects to {others} more)") } else { String::new() };
            cx.log(Level::Warn, format!("audit: would {first}{others}"));
        }
    }
}

impl Parsed<'_> {
    fn verdict(&self, evaluator: &mut Evaluator) -> Verdict {
        let now = self.uses_now.then(|| evaluator.set_now());
        let defer = |reason| Verdict::Defer(Hold { reason, until: now.and_then(next_recheck) });
        match (evaluator.evaluate(&self.tree), self.rule.otherwise) {
            (Ok(true), _) => Verdict::Accept,
            (Ok(false), Otherwise::Reject) => Verdict::Reject(self.rule.reason()),
            (Ok(false), Otherwise::Skip) => Verdict::Skip(self.rule.reason()),
            (Ok(false), Otherwise::Defer) => defer(self.rule.reason()),
            (Err(why), _) => defer(format!("rule {:?} cannot be evaluated: {why}", self.rule.name)),
        }
    }

    fn note(&mut self, verdict: &Verdict, subject: Subject) {
        if let Some((_, others)) = &mut self.audit {
            *others += 1;
            return;
        }
        let (verb, reason) = match verdict {
            Verdict::Accept => return,
            Verdict::Defer(hold) => ("defer", &hold.reason),
            Verdict::Skip(reason) => ("skip", reason),
            Verdict::Reject(reason) => ("reject", reason),
        };
        let subject = match subject {
            Subject::Node(json) => format!("node {}", serde_json::from_str::<Object>(json).unwrap_or_default().name()),
            Subject::Job | Subject::Gate => "the job".into(),
        };
        self.audit = Some((format!("{verb} {subject}: {reason}"), 0));
    }
}

fn next_recheck(now: Timestamp) -> Option<Timestamp> {
    Timestamp::from_second((now.as_second() / RECHECK_SECONDS + 1) * RECHECK_SECONDS).ok()
}
