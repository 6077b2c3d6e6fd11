"""Labels as annotation tools write them: COCO, YOLO, Pascal VOC and QuPath's GeoJSON."""
