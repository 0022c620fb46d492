//! The masked model. An encoder reads a window in which each hole is one masked position, however
//! many tokens it hides. A small decoder then chooses those tokens, one at a time.

use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::backend::AutodiffBackend;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::input::Table;
use super::model::{Learner, Tokens};
use super::{Architecture, Bags, Choices, Kind, Language, Model, Stack};
use crate::device::Cpu;
use crate::fused::Function;
use crate::layers::values;
use crate::precision::project;
use crate::sparse::{Pattern, Sparse};
use crate::transformer::{Block, Residual, affine, normalised, projection};

pub type Masked = Model<Sizes>;
pub static MASKED: Kind<Sizes> = Kind::FUNCTIONS;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sizes {
    /// Positions that the encoder reads.
    pub window: usize,
    pub encoder: Stack,
    /// The widths of a step's facts, and of the layer that joins them to its neighbours.
    pub facts: usize,
    pub joint: usize,
    /// The decoder's width, and its feed-forward layers for each step and then for each choice.
    pub decoder: usize,
    pub step_layers: usize,
    pub choice_layers: usize,
    /// The widths in which a choice is compared with its options' tokens, and with their clues.
    pub answer: usize,
    pub clues: usize,
}

/// A step fills one position of a hole, by a choice for each of its tokens.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Questions {
    /// For each step, its hole's position in the windows.
    pub holes: Vec<usize>,
    /// `Language::neighbours` bags of tokens for each step.
    pub neighbours: Bags,
    pub facts: Bags,
    /// For each choice, its step.
    pub steps: Vec<usize>,
    /// For each choice, the other tokens of its position that are known.
    pub known: Bags,
    pub details: Bags,
    pub choices: Choices,
    /// For each bag of `clues`, the choice and the option that it is about.
    pub clued: Vec<(usize, usize)>,
    pub clues: Bags,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lesson {
    /// A bag of tokens for each position of each window.
    pub windows: Bags,
    pub questions: Questions,
}

impl Architecture for Sizes {
    const KIND: &str = "masked";
    type Lesson = Lesson;
    type Network = Network<Cpu>;
    type Trainee<B: AutodiffBackend<InnerBackend: Sparse> + Sparse> = Network<B>;

    fn stack(&self) -> &Stack {
        &self.encoder
    }

    fn widths(&self) -> Vec<usize> {
        let layers = self.step_layers.max(self.choice_layers).max(1);
        vec![self.window, self.facts, self.joint, self.decoder, self.answer, self.clues, layers]
    }

    fn parameters(&self, language: &Language) -> usize {
        let Self { encoder: stack, facts, joint, decoder, answer, clues, .. } = *self;
        let encoder = stack.layers * (stack.block_parameters(self.window) + 2 * stack.width);
        let tables = language.part_count() * (stack.width + answer)
            + language.facts * facts
            + language.details * decoder
            + language.clues * clues;
        let joining = joint * ((language.neighbours + 1) * stack.width + facts + 1 + decoder);
        let layers = (self.step_layers + self.choice_layers) * decoder * (4 * decoder + 3);
        encoder
            + tables
            + joining
            + layers
            + decoder * stack.width
            + (decoder + 1) * (answer + 2 * clues)
    }
}

#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    parts: Table<B>,
    blocks: Vec<Block<B>>,
    facts: Table<B>,
    from_hole: Linear<B>,
    from_neighbours: Linear<B>,
    from_facts: Linear<B>,
    from_joint: Linear<B>,
    step_layers: Vec<Residual<B>>,
    from_known: Linear<B>,
    details: Table<B>,
    choice_layers: Vec<Residual<B>>,
    query: Linear<B>,
    answers: Table<B>,
    clues: Table<B>,
    clue_shift: Linear<B>,
    clue_query: Linear<B>,
}

impl<B: Sparse> Learner<B, Sizes> for Network<B> {
    fn new(sizes: &Sizes, language: &Language, seed: u64) -> Self {
        let Sizes { encoder, facts, joint, decoder, answer, clues, .. } = *sizes;
        let (width, parts, rng) = (encoder.width, language.part_count(), &mut Rng::with_seed(seed));
        let layers = |count: usize, rng: &mut Rng| {
            (0..count).map(|_| Residual::new(decoder, 2 * decoder, rng)).collect()
        };
        Self {
            parts: Table::new([parts, width], 0.4, rng),
            blocks: (0..encoder.layers).map(|_| Block::new(&encoder, sizes.window, rng)).collect(),
            facts: Table::new([language.facts, facts], 0.15, rng),
            from_hole: affine([width, joint], 0.4, rng),
            from_neighbours: projection([language.neighbours * width, joint], 0.7, rng),
            from_facts: projection([facts, joint], 0.7, rng),
            from_joint: projection([joint, decoder], 1.0, rng),
            step_layers: layers(sizes.step_layers, rng),
            from_known: projection([width, decoder], 0.7, rng),
            details: Table::new([language.details, decoder], 0.2, rng),
            choice_layers: layers(sizes.choice_layers, rng),
            query: affine([decoder, answer], 0.3, rng),
            answers: Table::new([parts, answer], 0.1, rng),
            clues: Table::new([language.clues, clues], 0.3, rng),
            clue_shift: affine([decoder, clues], 0.3, rng),
            clue_query: affine([decoder, clues], 0.1, rng),
        }
    }

    fn tokens(&self, language: &Language) -> Tokens<B> {
        [&self.parts, &self.answers].map(|table| language.tokens(table))
    }

    fn loss(&self, language: &Language, Lesson { windows, questions }: &Lesson) -> Tensor<B, 1> {
        let tokens = self.tokens(language);
        let encoded = self.encode(&tokens, windows);
        questions.choices.cross_entropy(self.logits(tokens, encoded, questions))
    }
}

impl<B: Sparse> Network<B> {
    fn encode(&self, [tokens, _]: &Tokens<B>, windows: &Bags) -> Tensor<B, 2> {
        self.blocks.iter().fold(windows.sums(tokens.clone()), |rows, block| block.forward(rows))
    }

    fn logits(
        &self,
        [tokens, answers]: Tokens<B>,
        encoded: Tensor<B, 2>,
        asked: &Questions,
    ) -> Tensor<B, 2> {
        let pick = |rows: &[usize], from| Pattern::picking(rows.iter().copied()).times(from);
        let through = |layers: &[Residual<B>], rows| layers.iter().fold(rows, |x, f| f.forward(x));
        let neighbours = normalised(asked.neighbours.sums(tokens.clone()));
        let joint = project(&self.from_hole, normalised(pick(&asked.holes, encoded)))
            + project(&self.from_neighbours, neighbours.reshape([asked.holes.len() as i32, -1]))
            + project(&self.from_facts, normalised(self.facts.sums(&asked.facts)));
        let steps = project(&self.from_joint, Function::Gelu.of(normalised(joint)));
        let steps = normalised(through(&self.step_layers, steps));
        let choices = pick(&asked.steps, steps)
            + project(&self.from_known, asked.known.sums(tokens))
            + self.details.sums(&asked.details);
        let choices = normalised(through(&self.choice_layers, choices));
        let logits = asked.choices.logits(project(&self.query, choices.clone()), answers);
        if asked.clued.is_empty() {
            return logits;
        }

        // Clues are weighed alike for all options, so what is learnt of one register holds for all.
        let (owners, options): (Vec<i32>, Vec<i32>) =
            asked.clued.iter().map(|&(choice, option)| (choice as i32, option as i32)).unzip();
        let each = Vec::from_iter(0..owners.len() as i32);
        let shifts = Pattern::new(each.clone(), owners.clone()).ones(each.len());
        let clues = self.clues.sums(&asked.clues)
            + shifts.times(project(&self.clue_shift, choices.clone()));
        let weights = Pattern::new(owners, each.clone())
            .dots(project(&self.clue_query, choices), relu(clues));
        Pattern::new(options, each).ones(logits.dims()[0]).times(weights) + logits
    }
}

/// What the encoder made of some windows.
pub struct Encoded(Tensor<Cpu, 2>);

impl Masked {
    pub fn encode(&self, windows: &Bags) -> Encoded {
        Encoded(self.network.encode(&self.tokens, windows))
    }

    /// The logarithm of each option's probability.
    pub fn answer(&self, Encoded(encoded): &Encoded, questions: &Questions) -> Vec<f32> {
        let logits = self.network.logits(self.tokens.clone(), encoded.clone(), questions);
        values(questions.choices.log_probabilities(logits))
    }
}
