//! The languages that have an SDK, and where a project in each keeps what.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Go,
    TypeScript,
    Python,
}

impl Language {
    /// A Go or Python project may have a `package.json` for its tooling, so that file is looked for last.
    pub const ALL: [Self; 4] = [Self::Rust, Self::Go, Self::Python, Self::TypeScript];

    /// The language of the project in `folder`.
    pub fn of(folder: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|language| folder.join(language.manifest()).is_file())
    }

    /// As `--lang` takes it. It also names the language's templates and its SDK.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Go => "go",
            Self::TypeScript => "typescript",
            Self::Python => "python",
        }
    }

    /// The file that makes a folder a project.
    pub fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Go => "go.mod",
            Self::TypeScript => "package.json",
            Self::Python => "pyproject.toml",
        }
    }

    /// The file in which a new project's code starts.
    pub fn entry(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Go => "main.go",
            Self::TypeScript => "src/plugin.ts",
            Self::Python => "plugin.py",
        }
    }

    /// Where a project keeps its copy of the SDK.
    pub fn sdk_folder(self) -> &'static str {
        match self {
            // Go would take a folder named `vendor` for a copy of every dependency.
            Self::Go => "third_party/phasegate",
            Self::Rust | Self::TypeScript | Self::Python => "vendor/phasegate",
        }
    }
}
