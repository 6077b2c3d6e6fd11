def test_a_finished_run_is_not_trained_again_and_another_cannot_take_its_folder(train, trained):
    before = (trained / "resnet18.keras").stat().st_mtime_ns
    assert train(trained).status == 0
    other = train(trained, "--seed", 1)
    assert (other.status, "other data or settings" in other.err) == (2, True)
    assert (trained / "resnet18.keras").stat().st_mtime_ns == before


def test_missing_weights_name_the_option_and_train_nothing(train, tmp_path):
    result = train("run", "--backbones", "keras-xception")
    assert (result.status, "--weights" in result.err) == (1, True)
    assert not (tmp_path / "run").exists()


def test_a_run_is_not_converted_without_fields_or_with_other_labels(
    edge_convert, trained, labelled
):
    result = edge_convert("convert", trained, "--data", labelled / "cells", "--out", "bundle")
    assert (result.status, "lacks labelled fields" in result.err) == (2, True)
    data = "--data", labelled / "fields", "--task", "2-class"
    assert "not the cells and labels" in edge_convert("convert", trained, *data, "--out", "b").err


def test_members_are_not_trained_before_the_finder_that_they_learn_from(train):
    result = train("run", "--only", "resnet18")
    assert (result.status, "--only finder" in result.err) == (2, True)
