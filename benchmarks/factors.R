# The R side of factors.py:  Rscript factors.R RATINGS OUT OPTIMIZER FORMULA...
# RATINGS has a row for each test trial: participant, position, y, u, and the factors a and b.
# OPTIMIZER is "default", or "exact" for a search that goes on until four digits are safe.

suppressMessages({library(lmerTest); library(afex); library(emmeans)})
arguments <- commandArgs(trailingOnly = TRUE)
save_table <- function(table, name) write.csv(table, file.path(arguments[2], name), row.names = FALSE)

cells <- aggregate(y ~ participant + position + a + b + u, read.csv(arguments[1]), mean)
cells <- transform(cells, participant = factor(participant), a = factor(a), b = factor(b), d = abs(position))
cells$stimulus <- factor(cells$position)
u_by_person <- function(data) tapply(data$u, droplevels(data$participant), mean)

# Mixed models, with each level set against the first and the other terms averaged over the levels.
against_first <- function(f) contr.treatment(levels(f)) - 1 / nlevels(f)
coded <- cells
contrasts(coded$a) <- against_first(coded$a)
contrasts(coded$b) <- against_first(coded$b)
control <- if (arguments[3] == "exact") {
  lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e6), calc.derivs = FALSE)
} else lmerControl()
coefficients <- tests <- NULL
for (formula in arguments[-(1:3)]) {
  fit <- suppressMessages(suppressWarnings(lmerTest::lmer(as.formula(formula), coded, control = control)))
  table <- coef(summary(fit))
  coefficients <- rbind(coefficients, data.frame(
    formula, term = rownames(table), estimate = table[, 1], se = table[, 2], satterthwaite_df = table[, 3],
    minus_2_loglik = REMLcrit(fit)
  ))
  table <- anova(fit)
  tests <- rbind(tests, data.frame(formula, term = rownames(table), F = table$`F value`, df2 = table$DenDF))
}
save_table(coefficients, "coefficients.csv")
save_table(tests, "model_tests.csv")

# ANOVAs of the people who have every cell: two median splits, and u as a centred covariate.
counts <- table(cells$participant)
whole <- droplevels(cells[cells$participant %in% names(counts)[counts == max(counts)], ])
middle <- median(u_by_person(whole))
whole$u <- whole$u - mean(u_by_person(whole))
fit_anova <- function(data, ...) suppressMessages(suppressWarnings(
  aov_ez("participant", "y", data, within = c("stimulus", "a", "b"), include_aov = FALSE, ...)
))
is_high <- list(median_goes_high = `>=`, median_goes_low = `>`)
anovas <- lapply(is_high, function(rule) {
  high <- rule(u_by_person(cells)[as.character(whole$participant)], middle)
  fit_anova(cbind(whole, group = factor(as.vector(high))), between = "group")
})
anovas$continuous <- fit_anova(whole, covariate = "u", factorize = FALSE)
save_table(do.call(rbind, lapply(names(anovas), function(grouping) {
  table <- suppressWarnings(anova(anovas[[grouping]], es = c("pes", "ges")))
  data.frame(
    grouping, effect = rownames(table), F = table$F, df1_corrected = table$`num Df`,
    df2_corrected = table$`den Df`, p_greenhouse_geisser = table$`Pr(>F)`, partial_eta_squared = table$pes,
    generalized_eta_squared = table$ges
  )
})), "anova.csv")

# Contrasts. The CS- is the first stimulus and the CS+ the last.
fit <- anovas$continuous
by_stimulus <- emmeans(fit, "stimulus")
slopes <- emtrends(fit$lm, "cell", var = "u", mult.name = "cell")
cell_of <- match(fit$data$idata$stimulus, make.names(levels(cells$stimulus)))
averages <- lapply(seq_len(nlevels(cells$stimulus)), function(each) (cell_of == each) / sum(cell_of == each))
families <- list(
  "each stimulus against the CS+" = contrast(by_stimulus, "trt.vs.ctrlk"),
  "each stimulus against the CS-" = contrast(by_stimulus, "trt.vs.ctrl1"),
  "trend" = contrast(by_stimulus, "poly", max.degree = 2),
  "u at each stimulus" = contrast(slopes, setNames(averages, seq_along(averages))),
  "a" = contrast(emmeans(fit, "a"), "revpairwise"),
  "b" = contrast(emmeans(fit, "b"), "revpairwise"),
  "b at each stimulus" = contrast(emmeans(fit, "b", by = "stimulus"), "revpairwise")
)
save_table(do.call(rbind, lapply(names(families), function(family) {
  table <- summary(families[[family]], by = NULL, adjust = "holm")
  data.frame(family, estimate = table$estimate, se = table$SE, df = table$df, p_holm = table$p.value)
})), "contrasts.csv")
