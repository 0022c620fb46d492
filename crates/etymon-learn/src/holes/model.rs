//! What the two architectures share: their files, their limits and their training.

use burn::module::AutodiffModule;
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use etymon_core::Result;
use etymon_core::container::Format;
use etymon_core::limits::fill::PARAMETERS;
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scorer::{self, Scorer};
use super::storage::{self, Stored};
use super::{Language, Stack};
use crate::device::{Cpu, Job};
use crate::sparse::Sparse;
use crate::training::{self, Run, Schedule, Task};
use crate::weights::Weights;

/// Bounds every size, so that counting the parameters cannot overflow.
const LARGEST_SIZE: usize = 1 << 14;
/// Version 1 has no scorers, and all its arrays are in half precision.
const VERSION: u32 = 2;

/// The sizes of a network, which also tell its architecture.
pub trait Architecture: Copy + std::fmt::Debug + Sync + Serialize + DeserializeOwned {
    const KIND: &str;
    type Lesson: Send + Sync;
    type Network: Learner<Cpu, Self>;
    type Trainee<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>: Learner<B, Self>
        + AutodiffModule<B, InnerModule: Learner<B::InnerBackend, Self>>;

    fn stack(&self) -> &Stack;
    /// Those that may not be zero, beside the stack's.
    fn widths(&self) -> Vec<usize>;
    fn parameters(&self, language: &Language) -> usize;
}

/// The vectors of the tokens, as input and as answers.
pub type Tokens<B> = [Tensor<B, 2>; 2];

pub trait Learner<B: Backend, A: Architecture>: Module<B> {
    fn new(sizes: &A, language: &Language, seed: u64) -> Self;
    fn tokens(&self, language: &Language) -> Tokens<B>;
    fn loss(&self, language: &Language, lesson: &A::Lesson) -> Tensor<B, 1>;
}

/// All of a model file but its weights.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header<A> {
    pub sizes: A,
    pub language: Language,
    /// The weights by which its user orders whole fillings, and calibrates their probabilities.
    pub reranking: Vec<i32>,
    pub card: String,
    #[serde(default)]
    scorers: [Option<scorer::Sizes>; 2],
}

/// What corrects a network's opinions.
#[derive(Default)]
pub struct Scorers {
    /// Of the options for one token.
    pub guide: Option<Scorer>,
    /// Of whole fillings.
    pub critic: Option<Scorer>,
}

const SCORERS: [&str; 2] = ["guide.", "critic."];

pub struct Model<A: Architecture> {
    pub header: Header<A>,
    pub(super) network: A::Network,
    pub(super) tokens: Tokens<Cpu>,
}

/// What a model is trained on.
pub struct Course<'a, Lesson> {
    /// Draws a batch of the given size.
    pub draw: &'a (dyn Fn(usize, &mut Rng) -> Lesson + Sync),
    pub validation: &'a [Lesson],
    /// Tells this data from any other.
    pub fingerprint: String,
    pub schedule: &'a Schedule,
    pub run: &'a Run<'a>,
}

/// What can be done with one architecture. These are pointers, kept in a static, so that the tensor
/// code is compiled here and not again by every caller. An error that is text is the cause alone.
#[expect(clippy::type_complexity)]
pub struct Kind<A: Architecture> {
    /// An untrained model, from a seed.
    pub new: fn(A, Language, u64) -> Result<Model<A>, String>,
    /// The same model for a language of the same tokens and more evidence, which it ignores so far.
    pub grow: fn(Model<A>, Language) -> Result<Model<A>, String>,
    pub train: fn(Model<A>, &Course<A::Lesson>) -> Result<Model<A>>,
    pub read: fn(&[u8]) -> Result<(Model<A>, Scorers), String>,
    pub write: fn(&Model<A>, &Scorers) -> Vec<u8>,
}

impl<A: Architecture> Kind<A> {
    pub(super) const FUNCTIONS: Self = Self {
        new: Model::new,
        grow: Model::grow,
        train: Model::train,
        read: Model::read,
        write: Model::write,
    };
}

impl<A: Architecture> Header<A> {
    /// The number of parameters, if a model can have these sizes.
    pub fn parameters(&self) -> Result<usize, String> {
        let &Stack { layers, width, heads, inner } = self.sizes.stack();
        let mut all = self.sizes.widths().into_iter().chain([layers.max(1), width, heads, inner]);
        if !all.all(|size| (1..=LARGEST_SIZE).contains(&size)) || !width.is_multiple_of(2 * heads) {
            return Err(format!(
                "sizes are from 1 to {LARGEST_SIZE}, and `width` is a multiple of twice `heads`"
            ));
        }
        self.language.check()?;
        match self.sizes.parameters(&self.language) {
            parameters @ ..=PARAMETERS => Ok(parameters),
            parameters => {
                Err(format!("{parameters} parameters are past the limit of {PARAMETERS}"))
            }
        }
    }
}

impl<A: Architecture> Model<A> {
    const FORMAT: Format = Format { kind: A::KIND, version: VERSION };

    fn of(header: Header<A>, network: A::Network) -> Self {
        Self { tokens: network.tokens(&header.language), header, network }
    }

    fn new(sizes: A, language: Language, seed: u64) -> Result<Self, String> {
        let (reranking, card, scorers) = Default::default();
        let header = Header { sizes, language, reranking, card, scorers };
        let parameters = header.parameters()?;
        let network = A::Network::new(&sizes, &header.language, seed);
        assert_eq!(network.num_params(), parameters, "the count is what bounds a model file");
        Ok(Self::of(header, network))
    }

    fn grow(self, language: Language) -> Result<Self, String> {
        let Self { header, network, .. } = Self::new(self.header.sizes, language, 0)?;
        Ok(Self::of(header, storage::padded(self.network, network)))
    }

    fn train(self, course: &Course<A::Lesson>) -> Result<Self> {
        let start = Weights::of(&self.network);
        let weights = course.run.device.run(Trainer { header: &self.header, start, course })?;
        Ok(Self::of(self.header, weights.applied_to(self.network)))
    }

    fn read(bytes: &[u8]) -> Result<(Self, Scorers), String> {
        let file = Self::FORMAT.read(bytes)?;
        let header: Header<A> = file.header()?;
        file.must_hold(header.parameters()?)?;
        let network =
            storage::load(A::Network::new(&header.sizes, &header.language, 0), &file, "")?;
        let [guide, critic] = [0, 1].map(|it| {
            let read = |sizes| Scorer::load(sizes, &file, SCORERS[it]);
            header.scorers[it].clone().map(read).transpose()
        });
        Ok((Self::of(header, network), Scorers { guide: guide?, critic: critic? }))
    }

    fn write(&self, Scorers { guide, critic }: &Scorers) -> Vec<u8> {
        let mut stored = Stored::default();
        stored.add(&self.network, "");
        let scorers =
            [0, 1].map(|it| Some([guide, critic][it].as_ref()?.store(&mut stored, SCORERS[it])));
        Self::FORMAT.write(&Header { scorers, ..self.header.clone() }, &stored.arrays())
    }
}

struct Trainer<'a, A: Architecture> {
    header: &'a Header<A>,
    start: Weights,
    course: &'a Course<'a, A::Lesson>,
}

impl<A: Architecture> Job for Trainer<'_, A> {
    type Output = Weights;

    fn run<B: AutodiffBackend<InnerBackend: Sparse> + Sparse>(self) -> Result<Weights> {
        let (Header { sizes, language, .. }, Course { schedule, run, .. }) =
            (self.header, self.course);
        let network = self.start.applied_to(A::Trainee::<B>::new(sizes, language, 0));
        Ok(Weights::of(&training::train::<B, _>(&self, network, schedule, run)?.0))
    }
}

impl<A: Architecture, B: AutodiffBackend<InnerBackend: Sparse> + Sparse> Task<B>
    for Trainer<'_, A>
{
    type Model = A::Trainee<B>;
    type Batch = A::Lesson;

    const MEASURE: &'static str = "negated loss";

    fn fingerprint(&self) -> String {
        format!("{:?}, {}", self.header.sizes, self.course.fingerprint)
    }

    fn batch(&self, size: usize, rng: &mut Rng) -> A::Lesson {
        (self.course.draw)(size, rng)
    }

    fn loss(&self, model: &Self::Model, lesson: A::Lesson) -> Tensor<B, 1> {
        model.loss(&self.header.language, &lesson)
    }

    fn validate(&self, model: &<Self::Model as AutodiffModule<B>>::InnerModule) -> f64 {
        let (language, validation) = (&self.header.language, self.course.validation);
        let loss = |lesson| model.loss(language, lesson).into_scalar().elem::<f64>();
        -validation.iter().map(loss).sum::<f64>() / validation.len() as f64
    }
}
