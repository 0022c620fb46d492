//! Turns a binary or a source tree into what an index keeps of it.

use std::collections::BTreeMap;

use etymon_binary::Hints;
use etymon_core::Result;
use etymon_core::program::Program;
use etymon_index::{
    Describer, Description, Draft, Entry, Member, Origin, Point, Profile, Reference, Row,
};
use etymon_learn::functions::{Encoder, Scope};

use crate::trees::{SourceTree, Translated};
use crate::{Models, Place, models};

/// The encoders of machine code and of source, which share one space.
pub struct Space {
    encoder: Encoder,
    models: Models,
    twin: std::sync::OnceLock<Result<Encoder>>,
}

pub struct Described {
    pub program: Program,
    pub points: Vec<Point>,
    /// For each function, its address or line, and the names of what holds it: an archive's member
    /// and section, or a source file.
    places: Vec<(u64, [Option<String>; 2])>,
    pub is_source: bool,
    /// What made the points.
    pub encoder: String,
    pub warnings: Vec<String>,
}

impl Space {
    pub fn new(models: &Models) -> Result<Self> {
        Ok(Self { encoder: models.encoder()?, models: models.clone(), twin: Default::default() })
    }

    /// It is read only if some source is met.
    fn twin(&self) -> Result<&Encoder, String> {
        let twin = self.twin.get_or_init(|| self.models.twin(&self.encoder));
        twin.as_ref().map_err(ToString::to_string)
    }

    fn name(&self, is_source: bool) -> Result<String, String> {
        let space = models::vector_space(&self.encoder);
        Ok(match is_source {
            true => format!("{space}-{}-{}", self.twin()?.id, etymon_cfront::VERSION),
            false => format!("{space}-{}", etymon_binary::DISCOVERY_VERSION),
        })
    }

    /// `names` are an analyst's. An error is the cause alone, here and below.
    pub fn binary(&self, bytes: &[u8], names: &BTreeMap<u64, String>) -> Result<Described, String> {
        let starts: Vec<u64> = names.keys().copied().collect();
        let hints = Hints { function_starts: &starts, ..Hints::default() };
        let (mut analysis, code) =
            etymon_binary::open(bytes, &hints).map_err(|it| it.to_string())?;
        let moved =
            BTreeMap::from_iter(names.iter().map(|(&at, name)| (code.past_thunk(at), name)));
        drop(code);
        for function in &mut analysis.program.functions {
            if let Some(name) =
                names.get(&function.address).or(moved.get(&function.address).copied())
            {
                function.names.insert(0, name.clone());
            }
        }
        let places = (0..analysis.program.functions.len()).map(|place| Place::of(&analysis, place));
        let places = places.map(|place| (place.address.0, [place.member, place.section])).collect();
        self.embed(analysis.program, places, false, analysis.warnings)
    }

    pub fn source(&self, tree: &SourceTree, translated: Translated) -> Result<Described, String> {
        let Translated { program, definitions, warnings, .. } = translated;
        let file = |place: usize| tree.files.get(place).map(|file| file.path.clone());
        let places = definitions.iter().map(|it| (it.line.into(), [file(it.file), None])).collect();
        self.embed(program, places, true, warnings)
    }

    fn embed(
        &self,
        mut program: Program,
        places: Vec<(u64, [Option<String>; 2])>,
        is_source: bool,
        warnings: Vec<String>,
    ) -> Result<Described, String> {
        let encoder = if is_source { self.twin()? } else { &self.encoder };
        let points = encoder.embed(&program, Scope::Body, Point::of);
        program.drop_features();
        Ok(Described {
            program,
            points,
            places,
            is_source,
            encoder: self.name(is_source)?,
            warnings,
        })
    }
}

impl Describer for Space {
    fn is_current(&self, encoder: &str, is_source: bool) -> bool {
        self.name(is_source).is_ok_and(|name| name == encoder)
    }

    fn describe(&self, entry: &Entry, original: &[u8]) -> Result<Description, String> {
        let described = if entry.is_source {
            let tree = SourceTree::from_bytes(original)?;
            self.source(&tree, tree.translate()?)?
        } else {
            self.binary(original, &entry.given_names)?
        };
        Ok(Description {
            reference: described.reference(entry.origin.clone()),
            rows: described.rows(&entry.sha256, &entry.path),
            encoder: described.encoder,
        })
    }
}

impl Described {
    pub fn profiles(&self) -> Vec<Profile> {
        let functions = self.program.functions.iter().zip(&self.points);
        functions.map(|(function, point)| Profile::new(function, point.signature)).collect()
    }

    pub fn reference(&self, origin: Origin) -> Reference {
        let mut reference = Reference::new(origin, &self.program, self.profiles());
        reference.is_source = self.is_source;
        reference
    }

    /// A row's labels are its name and then those of its place. One that it lacks is empty.
    pub fn rows(&self, sha256: &str, path: &str) -> Draft {
        let mut draft = Draft::default();
        let (sha256, path, encoder) = (sha256.to_owned(), path.to_owned(), self.encoder.clone());
        draft.begin(Member { sha256, path, encoder, is_source: self.is_source, rows: 0..0 });
        let functions = self.program.functions.iter().zip(&self.points).zip(&self.places);
        for ((function, point), (address, [outer, inner])) in functions {
            let labels = [function.names.first(), outer.as_ref(), inner.as_ref()];
            let row =
                Row { address: *address, hash: function.hash, size: function.size, labels_end: 0 };
            draft.push(row, point, labels.map(|label| label.map_or(&[][..], String::as_bytes)));
        }
        draft
    }
}
