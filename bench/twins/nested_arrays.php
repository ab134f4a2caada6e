<?php
function work() {
  $total = 0;
  for ($r = 0; $r < 30; $r++) {
    $grid = [];
    for ($i = 0; $i < 300; $i++) {
      $grid[] = [];
      for ($j = 0; $j < 300; $j++) $grid[$i][] = $i * $j;
    }
    for ($i = 0; $i < 300; $i++) {
      for ($j = 0; $j < 300; $j++) $grid[$i][$j] += $grid[$j][$i];
    }
    foreach ($grid as $row) {
      foreach ($row as $cell) $total += $cell;
    }
  }
  return $total;
}
echo work();
