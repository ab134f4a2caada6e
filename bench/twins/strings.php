<?php
function work() {
  $total = 0;
  for ($r = 0; $r < 40; $r++) {
    $s = "";
    $counts = [];
    for ($i = 0; $i < 50000; $i++) {
      $word = "w" . ($i % 97);
      $s .= $word;
      $counts[$word] = ($counts[$word] ?? 0) + 1;
      $total += ord($s[$i]);
      $total += strlen(substr($word, 1));
    }
  }
  return $total;
}
echo work();
