mod previews;
mod seeded;
