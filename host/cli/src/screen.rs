//! The output of `--watch`: frames that replace each other on a terminal, and otherwise a line for each change.

use std::collections::HashSet;

use anyhow::Result;
use console::Term;

use crate::global::Format;
use crate::text;

#[derive(Default)]
pub struct Screen {
    /// The last frame.
    shown: Vec<String>,
}

impl Screen {
    /// The width of the terminal, if there is one.
    pub fn columns(&self) -> Option<usize> {
        let term = Term::stdout();
        term.is_term().then(|| usize::from(term.size().1))
    }

    pub fn show(&mut self, lines: Vec<String>, is_last: bool) -> Result<()> {
        match self.columns() {
            Some(columns) => self.redraw(lines, columns, is_last),
            None if is_last && !self.shown.is_empty() => text::print(&[vec![String::new()], lines].concat()),
            None => self.append(lines),
        }
    }

    /// Prints a document, unless it is the last one over again.
    pub fn document(&mut self, format: Format, view: &impl serde::Serialize) -> Result<()> {
        let frame = vec![serde_json::to_string(view)?];
        if frame != self.shown {
            if format == Format::Yaml && !self.shown.is_empty() {
                text::print(&["---".into()])?;
            }
            format.print(view)?;
        }
        self.shown = frame;
        Ok(())
    }

    pub fn interrupted(&mut self, why: &str) {
        self.note(&format!("{why}; trying again"));
    }

    /// On a terminal, the next frame starts below the message.
    pub fn note(&mut self, message: &str) {
        eprintln!("{}", text::line(message));
        if self.columns().is_some() {
            self.shown.clear();
        }
    }

    /// Prints the lines that the last frame did not have.
    fn append(&mut self, lines: Vec<String>) -> Result<()> {
        let seen: HashSet<&String> = self.shown.iter().collect();
        text::print(&lines.iter().filter(|line| !seen.contains(line)).cloned().collect::<Vec<_>>())?;
        self.shown = lines;
        Ok(())
    }

    /// A frame that wrapped or scrolled could not be erased, so all but the last are cut to the window.
    fn redraw(&mut self, mut lines: Vec<String>, columns: usize, is_last: bool) -> Result<()> {
        let term = Term::buffered_stdout();
        if !is_last {
            lines.truncate(usize::from(term.size().0).saturating_sub(1));
            let fit = |line: &String| console::truncate_str(line.trim_end(), columns, "…").into_owned();
            lines = lines.iter().map(fit).collect();
        }
        term.clear_last_lines(self.shown.len())?;
        lines.iter().try_for_each(|line| term.write_line(line.trim_end()))?;
        self.shown = lines;
        Ok(term.flush()?)
    }
}
