#pragma once

#include "report/markup.hpp"
#include "report/report_input.hpp"

/// The sections of a report page. Each function returns an empty string if the result does not contain the
/// required data. `budget_fraction` is the fraction of the page's size and time budget that this result may
/// use.
namespace ispnmf::report {

// overview.cpp
Html render_headline(const ReportInput& input);
Html render_comparison_card(const std::vector<ReportInput>& inputs);
Html render_time_card(const ReportInput& input);

// curves.cpp
Html render_convergence_cards(const std::vector<ReportInput>& inputs);
Html render_sweep_cards(const ReportInput& input);

// scatter.cpp
Html render_embedding_cards(const ReportInput& input, double budget_fraction);

// confusion.cpp: the confusion matrix if the result has classes, otherwise the cluster sizes
Html render_confusion_card(const ReportInput& input);

// basis.cpp
Html render_basis_card(const ReportInput& input, double budget_fraction);

// scene.cpp: replaces the basis card if the samples are the pixels of an image
Html render_scene_card(const ReportInput& input, double budget_fraction);

// examples.cpp
Html render_reconstruction_card(const ReportInput& input, double budget_fraction);
Html render_outlier_cards(const ReportInput& input, double budget_fraction);

// command_line.cpp
Html render_command_card(const ReportInput& input);

}  // namespace ispnmf::report
